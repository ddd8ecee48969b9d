"""Export to a package for Argos Translate and LibreTranslate: a zip of a CTranslate2 model."""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.convert.ctranslate2 import ctranslate2_spec
from nmt_cli.errors import NmtError
from nmt_cli.text.language_codes import usual_code
from nmt_cli.text.languages import base_language, english_name
from nmt_cli.vocabulary.directions import Direction, Directions
from nmt_cli.vocabulary.special import NEVER_WRITTEN

ARGOS_SUFFIX = ".argosmodel"
_FIRST_ARGOS_VERSION = "1.10.0"  # Earlier ones need a sentence splitter inside the package.
# An update replaces a package with the public one for its languages, if that has a higher version.
_PACKAGE_VERSION = "100.0"
_ARGOS_CODES = {"pt-BR": "pb", "zh-Hant": "zt", "zh-TW": "zt", "zh-HK": "zt"}


def direction_for_argos(directions: Directions) -> Direction:
    """A package has one direction, and nothing in Argos adds a prompt to the text.

    CTranslate2 itself can start each source with one piece, which is enough for a language's tag.
    """
    # A model that would be refused anyway is not first asked for its direction.
    example = directions.choose(directions.implied() or directions.example())
    if len(example.prompt.before_source) > 1 or example.prompt.forced:
        prompt = " ".join((*example.prompt.before_source, *example.prompt.forced))
        raise NmtError(
            f"This model needs a prompt before its source ({prompt}), which Argos Translate "
            "cannot give it.\nServe it with nmt serve, which has LibreTranslate's API, or export "
            "it --to ctranslate2."
        )
    return directions.choose()


def export_argos(model: Model, direction: Direction, file: Path) -> None:
    source, target = map(_argos_code, direction.languages)
    metadata = {
        "package_version": _PACKAGE_VERSION,
        "argos_version": _FIRST_ARGOS_VERSION,
        "from_code": source,
        "from_name": english_name(direction.languages.source),
        "to_code": target,
        "to_name": english_name(direction.languages.target),
    }
    readme = f"Translates {direction.languages}. Exported by nmt.\n"
    if model.record.licence:
        readme += f"It derives from a model under the licence {model.record.licence}.\n"

    root = f"translate-{source}_{target}-nmt"  # Argos unpacks all packages side by side.
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as package,
    ):
        _save_for_argos(model, direction, scratch)
        for part in sorted(Path(scratch).iterdir()):
            package.write(part, f"{root}/model/{part.name}")
        package.writestr(f"{root}/sentencepiece.model", model.vocabulary.segmenter())
        # Argos reads these two in the system's encoding, so both are kept to ASCII.
        package.writestr(f"{root}/metadata.json", json.dumps(metadata, indent=2))
        package.writestr(f"{root}/README.md", readme.encode("ascii", "replace"))


def _save_for_argos(model: Model, direction: Direction, folder: str) -> None:
    """Argos passes the model nothing but the text's pieces, so the rest is built into it."""
    spec = ctranslate2_spec(model)
    bias = np.zeros(len(model.vocabulary), np.float32)
    if spec.decoder.projection.has_bias():
        bias += spec.decoder.projection.bias
    bias[model.vocabulary.banned] = NEVER_WRITTEN
    spec.decoder.projection.bias = bias
    if direction.prompt.before_source:
        [spec.config.bos_token] = direction.prompt.before_source
        spec.config.add_source_bos = True
    spec.validate()
    spec.optimize("int8")
    spec.save(folder)


def _argos_code(language: str) -> str:
    """Argos knows a language by one code, and chains packages by comparing their codes."""
    code = usual_code(language)
    return _ARGOS_CODES.get(code, base_language(code))
