"""Options that several commands share, and the requests that are made of them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nmt_cli.config import parse_overrides
from nmt_cli.data.cleaning import REASONS
from nmt_cli.data.languages import Languages
from nmt_cli.errors import NmtError

if TYPE_CHECKING:
    from nmt_cli.data.prepare import DataRequest
    from nmt_cli.devices import Hardware
    from nmt_cli.training.start import TrainRequest

Decorator = Callable[[Any], Any]

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)


def example(*commands: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  nmt {command}" for command in commands)


def together(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _parse_languages(_: click.Context, __: click.Parameter, text: str | None) -> Languages | None:
    try:
        return None if text is None else Languages.parse(text)
    except NmtError as error:
        raise click.BadParameter(str(error)) from None


def _check_encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise click.BadParameter(f"'{name}' is not an encoding. Try cp1252 or utf-16.") from None
    return name


def _note_force(context: click.Context, _: click.Parameter, force: bool) -> bool:
    context.meta["force"] = force  # for advice about running the command again
    return force


def languages(required: bool) -> Decorator:
    return click.option(
        "-l",
        "--languages",
        metavar="SRC-TGT",
        required=required,
        callback=_parse_languages,
        help="Source and target language, such as en-de.",
    )


def output_folder(metavar: str, default: str | None = None) -> Decorator:
    given: dict[str, Any] = (
        {"default": default, "show_default": True} if default else {"required": True}
    )
    return together(
        click.option(
            "-o", "--output", type=PATH, metavar=metavar, help="The folder to write.", **given
        ),
        click.option(
            "--force",
            is_flag=True,
            callback=_note_force,
            help="Delete whatever that folder holds.",
        ),
    )


encoding = click.option(
    "--encoding",
    default="utf-8",
    show_default=True,
    metavar="NAME",
    callback=_check_encoding,
    help="Of the text that is read.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="CPU threads.  [default: all cores]",
)


def hardware(*more_precisions: str) -> Decorator:
    return together(
        click.option(
            "--device",
            default="auto",
            show_default=True,
            metavar="auto|cpu|cuda|cuda:N|mps",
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


corpora = together(
    languages(required=True),
    click.option(
        "--train",
        multiple=True,
        required=True,
        metavar="CORPUS",
        help="A prefix (data/train for data/train.en and data/train.de), or two paths joined by "
        "a comma. Repeat it for more.",
    ),
    click.option(
        "--valid", metavar="CORPUS", help="Validation set.  [default: held out of --train]"
    ),
    click.option("--test", metavar="CORPUS", help="Test set."),
    click.option(
        "--vocab-size",
        type=click.IntRange(4, 1_000_000),
        metavar="N",
        help="Pieces in the vocabulary.  [default: by the corpus's size]",
    ),
    click.option("--keep", multiple=True, type=click.Choice(REASONS), help="Switch a filter off."),
    encoding,
)

training = together(
    click.option(
        "--recipe",
        default="auto",
        show_default=True,
        metavar="NAME|FILE",
        help="auto, tiny, small, medium, base, big, big-en-fr, fine-tune, or a TOML file.",
    ),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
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
        help="One per GPU, or gloo ranks on a CPU.  [default: all GPUs, or 1]",
    ),
    click.option(
        "--seed", type=click.IntRange(min=0), metavar="N", help="Of weights, batches and dropout."
    ),
    click.option("--from", "parent", type=PATH, metavar="MODEL", help="Fine-tune this model."),
)


def hardware_request(options: dict[str, Any]) -> "Hardware":
    import torch

    from nmt_cli.devices import Hardware, keep_freed_memory

    keep_freed_memory()
    if options["threads"]:
        torch.set_num_threads(options["threads"])
    return Hardware(options["device"], options["precision"], options["threads"])


def data_request(options: dict[str, Any], vocab_from: Path | None) -> "DataRequest":
    from nmt_cli.data.corpus import Corpus
    from nmt_cli.data.prepare import DataRequest

    def find(name: str) -> Corpus:
        return Corpus.find(name, options["languages"], options["encoding"])

    vocabulary = None
    if vocab_from:
        if options["vocab_size"]:
            raise click.UsageError("A model's vocabulary has its size. Leave out --vocab-size.")
        from nmt_cli.checkpoint.model_folder import Model
        from nmt_cli.checkpoint.run_folder import find_model

        vocabulary = Model.load(find_model(vocab_from)).vocabulary
    valid, test = (find(options[name]) if options[name] else None for name in ("valid", "test"))
    train = tuple(map(find, options["train"]))
    return DataRequest(
        options["languages"], train, valid, test, options["vocab_size"], vocabulary, options["keep"]
    )


def train_request(options: dict[str, Any], data: Path) -> "TrainRequest":
    overrides = parse_overrides(options["assignments"])
    if options["steps"] or options["minutes"]:  # they replace both of the recipe's bounds
        for bound in ("steps", "minutes"):
            overrides[f"train.{bound}"] = options[bound] or overrides.get(f"train.{bound}", 0)
    if options["seed"] is not None:
        overrides["train.seed"] = options["seed"]

    from nmt_cli.training.start import TrainRequest

    return TrainRequest(
        data=data,
        output=options["output"],
        recipe=options["recipe"],
        overrides=overrides,
        parent=options["parent"],
        hardware=hardware_request(options),
        processes=options["processes"],
        force=options["force"],
    )
