"""`nmt export`: from a model to a folder or a package that another engine opens."""

from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.convert.argos import ARGOS_SUFFIX, direction_for_argos, export_argos
from nmt_cli.convert.ctranslate2 import export_ctranslate2
from nmt_cli.convert.marian_export import export_marian
from nmt_cli.errors import NmtError
from nmt_cli.storage import check_replaceable, new_file, new_folder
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
    """A folder translates all the model's directions, and `languages` becomes its default."""
    if to not in (*_WRITERS, "argos"):
        raise NmtError(f"There is no format {to}. Choose {', '.join(_WRITERS)} or argos.")
    folder = find_model(path, reporter)
    if to == "argos":
        _check_package_file(output, force)
    else:
        check_replaceable(output, force, [folder])
    model = Model.load(folder)
    if languages:
        model = model.towards(languages)
    if to == "argos":
        direction = direction_for_argos(model.record.directions)
        with new_file(output) as draft:
            export_argos(model, direction, draft)
    else:
        with new_folder(output, force) as draft:
            _WRITERS[to](model, draft)
        _explain_prompt(model.record.directions, reporter)
    if model.decode.length_ratio:
        reporter.warn(
            "This model has a fitted search, which other engines lack, so their translations may "
            "be much shorter than those of nmt translate and nmt serve."
        )


def _check_package_file(output: Path, force: bool) -> None:
    if output.suffix != ARGOS_SUFFIX:
        raise NmtError(
            f"Argos Translate opens only files that end in {ARGOS_SUFFIX}. "
            f"Name one, such as -o {output.stem or 'model'}{ARGOS_SUFFIX}."
        )
    if output.is_file() and not force:
        raise NmtError(f"{output} already exists. Name another file, or give --force.")


def _explain_prompt(directions: Directions, reporter: Reporter) -> None:
    direction = directions.choose(directions.implied() or directions.example())
    prompt, steps = direction.prompt, []
    if prompt.before_source:
        steps.append(f"put {list(prompt.before_source)} before each source's pieces")
    if prompt.forced:
        steps.append(f"force {list(prompt.forced)} at the start of each target")
    if steps:
        reporter.note(f"To translate {direction.languages}, {', and '.join(steps)}.")
