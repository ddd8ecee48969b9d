"""Options that several commands share. Each is named as the keyword of `api` that it fills."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.config import Recipe
from nmt_cli.data.cleaning import REASONS
from nmt_cli.data.formats.reading import Columns
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages, parse_directions
from nmt_cli.text.lines import check_encoding
from nmt_cli.training.recipe_files import (
    built_in_recipes,
    parse_overrides,
    table3_recipes,
)

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, allow_dash=True)
NAME = click.Path(readable=False)  # need not be a path, but the shell completes it as one
COUNT = click.IntRange(min=1)


def example(*commands: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  nmt {command}" for command in commands)


def together(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _parsed_by(parse: Callable[[Any], Any]) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Makes a callback that turns the parser's complaint into a usage error."""

    def callback(_: click.Context, __: click.Parameter, text: Any) -> Any:
        try:
            return None if text is None else parse(text)
        except NmtError as error:
            raise click.BadParameter(str(error)) from None

    return callback


def _last_directions(given: Sequence[str]) -> tuple[Languages, ...]:
    """Other options add up when they are repeated, so a user may expect that of -l too."""
    if len(set(given)) > 1:
        ConsoleReporter().warn(
            f"Only the last -l counts, which is {given[-1]}. For a model of several directions, "
            f"give -l {','.join(given)}."
        )
    return parse_directions(given[-1])


def _note_force(context: click.Context, _: click.Parameter, force: bool) -> bool:
    context.meta["force"] = force  # for advice about running the command again
    return force


def _starting(names: Iterable[str], typed: str) -> list[str]:
    return [name for name in names if name.startswith(typed)]


def _complete_recipe(context: click.Context, option: click.Parameter, typed: str) -> list[Any]:
    names = _starting(["auto", *built_in_recipes(), *table3_recipes()], typed)
    return names or NAME.shell_complete(context, option, typed)


languages = click.option(
    "-l",
    "--languages",
    metavar="SRC-TGT",
    callback=_parsed_by(Languages.parse),
    help="Source and target language, such as en-de.",
)
direction = click.option(
    "-l",
    "--languages",
    metavar="SRC-TGT",
    callback=_parsed_by(Languages.parse),
    help="The direction, such as en-fr, if the model has several.",
)
force = click.option(
    "--force",
    is_flag=True,
    callback=_note_force,
    help="Replace what nmt made in that folder. Your own files stay.",
)


def output_folder(metavar: str, default: str | None = None) -> Decorator:
    need: dict[str, Any] = (
        {"default": default, "show_default": True} if default else {"required": True}
    )
    return together(
        click.option(
            "-o", "--output", type=PATH, metavar=metavar, help="The folder to write.", **need
        ),
        force,
    )


output_file = click.option(
    "-o", "--output", type=FILE, default="-", metavar="FILE", help="[default: standard output]"
)
encoding = click.option(
    "--encoding",
    default="utf-8",
    show_default=True,
    metavar="NAME",
    callback=_parsed_by(check_encoding),
    help="The encoding of the text that is read.",
)
columns = click.option(
    "--columns",
    metavar="SOURCE,TARGET",
    callback=_parsed_by(Columns.parse),
    help="A table's two columns: names, JSON keys, or numbers from 1.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="CPU threads.  [default: all cores]",
)


def _keeping_freed_memory(command: Callable[..., None]) -> Callable[..., None]:
    """A command owns its process, so unlike a library it may tune the allocator."""

    @wraps(command)
    def tuned(**arguments: Any) -> None:
        from nmt_cli.devices import keep_freed_memory

        keep_freed_memory()
        command(**arguments)

    return tuned


def hardware(*more_precisions: str) -> Decorator:
    return together(
        _keeping_freed_memory,
        click.option(
            "--device",
            default="auto",
            show_default=True,
            metavar="auto|cpu|cuda|cuda:N|mps",
            shell_complete=lambda _, __, typed: _starting(["auto", "cpu", "cuda", "mps"], typed),
            help="Where to compute.",
        ),
        click.option(
            "--precision",
            type=click.Choice(["auto", "fp32", "bf16", "fp16", *more_precisions]),
            default="auto",
            show_default=True,
            help="auto is the fastest that loses no quality on this device.",
        ),
        threads,
    )


def _corpora(needs_train: bool) -> Decorator:
    return together(
        click.option(
            "-l",
            "--languages",
            metavar="SRC-TGT",
            required=True,
            multiple=True,
            callback=_parsed_by(_last_directions),
            help="Source and target language, such as en-de. Several directions, such as "
            "en-de,de-en,en-cs, share one model.",
        ),
        click.option(
            "--train",
            multiple=True,
            required=needs_train,
            type=NAME,
            metavar="CORPUS",
            help="A prefix (data/train for data/train.en and data/train.de), two paths joined by "
            "a comma, or one file with both sides: TSV, CSV, xlsx, JSON, Parquet, TMX, XLIFF, PO "
            "or WMT's XML. Repeat it for more.",
        ),
        click.option(
            "--valid",
            multiple=True,
            type=NAME,
            metavar="CORPUS",
            help="Validation set. Repeat it for other directions.  [default: held out of --train]",
        ),
        click.option(
            "--test",
            multiple=True,
            type=NAME,
            metavar="CORPUS",
            help="Test set. Repeat it for other directions.",
        ),
        click.option(
            "--vocab-size",
            type=click.IntRange(4, 1_000_000),
            metavar="N",
            help="Pieces in the vocabulary.  [default: by the corpus's size]",
        ),
        click.option(
            "--keep",
            multiple=True,
            type=click.Choice(REASONS),
            help="Keep the pairs that cleaning would drop for this reason. May be repeated.",
        ),
        columns,
        encoding,
    )


def _parse_mono(assignments: Iterable[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for assignment in assignments:
        language, _, name = assignment.partition("=")
        if not language or not name:
            raise NmtError(f"Give LANGUAGE=FILE, such as de=more.txt, not '{assignment}'.")
        files.setdefault(language, []).append(name)
    return files


corpora = _corpora(needs_train=True)
corpora_and_synthetic_pairs = together(
    _corpora(needs_train=False),
    click.option(
        "--mono",
        multiple=True,
        metavar="LANGUAGE=FILE",
        callback=_parsed_by(_parse_mono),
        help="Plain text in one language, which a model translates to make more pairs. Text in "
        "the source language needs --teacher. May be repeated.",
    ),
    click.option(
        "--teacher",
        type=PATH,
        metavar="MODEL",
        help="Also learn from this model's translations of --train and --mono. With --mono, "
        "--train may be left out.",
    ),
)

training = together(
    click.option(
        "--recipe",
        default="auto",
        show_default=True,
        type=NAME,
        metavar="NAME|FILE",
        shell_complete=_complete_recipe,
        help="auto, a built-in one such as tiny, small, base or big, or a TOML file.",
    ),
    click.option(
        "--set",
        "settings",
        callback=lambda _, __, assignments: parse_overrides(assignments),
        multiple=True,
        metavar="KEY=VALUE",
        shell_complete=lambda _, __, typed: _starting(Recipe().settings(), typed),
        help="Override a setting of the recipe, such as model.layers=2.",
    ),
    click.option("--steps", type=COUNT, metavar="N", help="Train for this many updates in all."),
    click.option(
        "--minutes",
        type=click.FloatRange(min=0, min_open=True),
        metavar="M",
        help="Train for this long in all.",
    ),
    click.option(
        "--processes",
        type=click.IntRange(1, 256),
        metavar="N",
        help="How many processes train together, one for each GPU.  [default: all GPUs, or fewer "
        "if recipe auto chooses a small model; 1 on a CPU]",
    ),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        metavar="N",
        help="The seed of the weights, the batches and dropout.",
    ),
    click.option("--from", "from_model", type=PATH, metavar="MODEL", help="Fine-tune this model."),
    click.option(
        "--compile",
        is_flag=True,
        help="Train through torch.compile on CUDA (experimental).",
    ),
    click.option(
        "--tensorboard", is_flag=True, help="Also log for TensorBoard, in the run's folder."
    ),
)
