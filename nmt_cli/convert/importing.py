"""`nmt import`: from a published model to a model folder."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import save_in_blocks
from nmt_cli.checkpoint.record import MODEL_FORMAT, ModelRecord
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.convert import hub, m2m, marian, mbart, t5
from nmt_cli.convert.published import CONFIG_FILE, Conversion, PublishedModel
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.model import Transformer
from nmt_cli.storage import check_replaceable, new_folder, reading
from nmt_cli.text.languages import Languages

# By Transformers' `model_type`. Each module has `TOKENIZER_FILES` and `convert`.
_FAMILIES = {"marian": marian, "t5": t5, "m2m_100": m2m, "mbart": mbart}


def import_model(
    name: str,
    output: Path,
    languages: Languages | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
    finish: Callable[[Path], None] = lambda draft: None,
) -> ModelRecord:
    """`name` is a folder or a model on the hub. `languages` becomes the default direction.

    `finish` may add to the model before it takes its place.
    """
    check_replaceable(output, force, [Path(name)])
    is_local = Path(name).is_dir()
    published = PublishedModel(Path(name) if is_local else hub.fetch_config(name), name)
    family = _family_of(published)  # another architecture is refused before its weights are fetched
    if not is_local:
        hub.fetch_rest(name, family.TOKENIZER_FILES)
    _show_licence(published, reporter)
    with reading(published.folder / CONFIG_FILE, AttributeError):
        conversion: Conversion = family.convert(published, languages, reporter)
    directions = conversion.record.directions
    if languages:
        directions = replace(directions, default=directions.choose(languages).languages)
    record = replace(conversion.record, directions=directions, licence=published.licence)
    with torch.device("meta"):
        layout = Transformer(record.model, len(conversion.vocabulary)).state_dict()
    with new_folder(output, force) as draft:
        blocks = _checked(conversion.weights, layout, published.tensors.path, reporter)
        save_in_blocks(draft, record, conversion.vocabulary, blocks)
        finish(draft)
    return record


def _family_of(published: PublishedModel) -> ModuleType:
    if published.config.get("format") == MODEL_FORMAT.name:
        raise NmtError(f"{published.name} is an nmt model already. Use it as it is.")
    kind = str(published.config.get("model_type", "unknown"))
    if kind not in _FAMILIES:
        raise NmtError(
            f"{published.name} has the architecture '{kind}'. nmt imports Marian (OPUS-MT), "
            "T5 (and MADLAD-400), M2M-100, NLLB and mBART-50."
        )
    return _FAMILIES[kind]


def _show_licence(published: PublishedModel, reporter: Reporter) -> None:
    licence = published.licence
    if licence is None:
        reporter.note(f"{published.name} states no licence. Look it up before you use the model.")
    elif "nc" in licence.lower().split("-"):
        reporter.warn(f"The licence of {published.name} is {licence}: non-commercial use only.")
    else:
        reporter.note(f"The licence of {published.name} is {licence}.")


def _checked(
    blocks: Blocks, layout: Mapping[str, Tensor], path: Path, reporter: Reporter
) -> Blocks:
    """Reports the progress, and blames `path` for weights that are not what `layout` needs."""
    misfit = DamagedError(f"{path} does not fit its {CONFIG_FILE}.", "Download the model again.")
    rows_left = {name: len(tensor) for name, tensor in layout.items()}
    done, total = 0, sum(tensor.numel() for tensor in layout.values())
    with reading(path, IndexError, RuntimeError):
        for name, block in blocks:
            rows_left[name] -= len(block)
            if rows_left[name] < 0 or block.shape[1:] != layout[name].shape[1:]:
                raise misfit
            if not block.isfinite().all():
                raise ValueError("some weights are not finite")
            yield name, block
            done += block.numel()
            reporter.progress("Converting", done, total)
    if any(rows_left.values()):
        raise misfit
