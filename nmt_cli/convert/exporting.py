"""`nmt export`: from a model to a folder that another engine opens."""

from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.convert.ctranslate2 import export_ctranslate2
from nmt_cli.convert.marian_export import export_marian
from nmt_cli.errors import NmtError
from nmt_cli.storage import check_replaceable, new_folder
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Directions

_WRITERS = {"ctranslate2": export_ctranslate2, "transformers": export_marian}


def export_model(
    path: Path,
    to: str,
    output: Path,
    languages: Languages | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> None:
    """The export translates all the model's directions. `languages` becomes its default."""
    if to not in _WRITERS:
        raise NmtError(f"There is no format {to}. Choose {' or '.join(_WRITERS)}.")
    folder = find_model(path, reporter)
    check_replaceable(output, force, [folder])
    model = Model.load(folder)
    if languages:
        model = model.towards(languages)
    with new_folder(output, force) as draft:
        _WRITERS[to](model, draft)
    _explain_prompt(model.record.directions, reporter)


def _explain_prompt(directions: Directions, reporter: Reporter) -> None:
    direction = directions.choose(directions.implied() or directions.example())
    prompt, steps = direction.prompt, []
    if prompt.before_source:
        steps.append(f"put {list(prompt.before_source)} before each source's pieces")
    if prompt.forced:
        steps.append(f"force {list(prompt.forced)} at the start of each target")
    if steps:
        reporter.note(f"To translate {direction.languages}, {', and '.join(steps)}.")
