import json
import os
import stat
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.config import MAX_BEAM_SIZE, MAX_POSITIONS
from nmt_cli.errors import NmtError
from nmt_cli.storage import check_not_among
from nmt_cli.text.lines import STANDARD_STREAM, name_of, new_text_file, read_lines
from nmt_cli.text.windows import file_windows, pipe_windows, smaller_windows

if TYPE_CHECKING:
    from nmt_cli.translation.translator import Translation, Translator

_MAX_WARNINGS = 20


@click.command(
    epilog=options.example(
        "translate model -i news.en -o news.de", "translate model --beam-size 1 < news.en"
    )
)
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@click.option(
    "-i",
    "--input",
    "source",
    type=options.FILE,
    default="-",
    metavar="FILE",
    help="[default: standard input]",
)
@options.output_file
@click.option(
    "--beam-size",
    type=click.IntRange(1, MAX_BEAM_SIZE),
    metavar="N",
    help="1 is greedy.  [default: 4]",
)
@click.option(
    "--alpha",
    type=click.FloatRange(0, 10),
    metavar="A",
    help="Higher favours longer output.  [default: 0.6]",
)
@click.option(
    "--length-penalty",
    type=click.Choice(["gnmt", "power"]),
    help="((5 + length) / 6)^alpha, or length^alpha.  [default: gnmt]",
)
@click.option(
    "--min-length",
    type=click.IntRange(0, MAX_POSITIONS - 1),
    metavar="N",
    help="In pieces.  [default: 1]",
)
@click.option(
    "--max-length",
    type=click.IntRange(1, MAX_POSITIONS - 1),
    metavar="N",
    help="In pieces.  [default: the source's + 50]",
)
@click.option(
    "--batch-size",
    type=options.COUNT,
    metavar="N",
    help="The most sentences at once.  [default: by a token budget]",
)
@click.option(
    "--glossary",
    type=options.PATH,
    metavar="FILE",
    help="On each line a source term, a tab, and the term to write for it.",
)
@click.option(
    "--raw", is_flag=True, help="The model alone, with no handling of the text around it."
)
@click.option(
    "--n-best",
    type=click.IntRange(1, MAX_BEAM_SIZE),
    metavar="N",
    help="Print N translations of each line, after its number and their score.",
)
@click.option("--align", is_flag=True, help="Print word alignments (0-0 1-2 ...) before the text.")
@click.option("--sample", is_flag=True, help="Draw each piece at random, in place of the search.")
@click.option(
    "--temperature",
    type=click.FloatRange(0.01, 100),
    metavar="T",
    help="Lower keeps samples nearer the best.  [default: 1]",
)
@click.option("--top-k", type=options.COUNT, metavar="K", help="Sample among the K best pieces.")
@click.option(
    "--top-p",
    type=click.FloatRange(1e-6, 1),
    metavar="P",
    help="Sample among the best pieces that add up to P.",
)
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Of samples.  [default: 1]")
@options.hardware("int8")
@click.option(
    "--cuda-graphs", is_flag=True, help="Replay each step as a CUDA graph (experimental)."
)
@options.encoding
@options.as_json
def translate(models: tuple[Path, ...], source: Path, output: Path, **given: Any) -> None:
    """Translate text, line for line.

    MODEL is a model folder, a checkpoint, or a run, which stands for its best model. Its recipe's
    decode settings replace the defaults shown here. Several models make an ensemble.
    """
    is_file = _check_streams(source, output)
    reporter = ConsoleReporter(bars=is_file or output != STANDARD_STREAM)
    translator, chosen = _prepare(models, output, given, reporter)
    if source == STANDARD_STREAM and sys.stdin.isatty():
        reporter.note(f"Type {translator.languages.source} text, a line at a time. Ctrl-D ends.")

    windows = (file_windows if is_file else pipe_windows)(read_lines(source, given["encoding"]))
    render = _as_json if given["as_json"] else _as_text
    number = warnings = 0
    with new_text_file(output) as file:
        for window in smaller_windows(windows, given["n_best"] or 1):
            for result in translator.translate_in_detail(window, lines_before=number, **chosen):
                number += 1
                if result.warning and (warnings := warnings + 1) <= _MAX_WARNINGS:
                    reporter.warn(f"{name_of(source)}, line {number:,}: {result.warning}.")
                file.write(render(result, number) + "\n")
            file.flush()
            if not file.isatty():
                reporter.progress("Translating", number, None)
    reporter.progress("Translating", number, number)
    if warnings > _MAX_WARNINGS:
        reporter.warn(f"{warnings:,} lines had a warning. --json shows each.")
    if output != STANDARD_STREAM:
        reporter.note(f"Translated {number:,} line{'s' * (number != 1)} into {output}.")
        if not (given["as_json"] or given["n_best"] or given["align"]):
            suggest_next("score", output, "-r", "REFERENCE", "-l", translator.languages)


def _prepare(
    paths: tuple[Path, ...], output: Path, given: dict[str, Any], reporter: ConsoleReporter
) -> tuple["Translator", dict[str, Any]]:
    """The translator, and the options for it."""
    hardware = options.hardware_request(given)

    from nmt_cli.devices import choose_device
    from nmt_cli.translation.glossary import Glossary
    from nmt_cli.translation.options import Options, search_for
    from nmt_cli.translation.translator import Translator, load_models, model_files

    check_not_among(output, [*model_files(paths), *filter(None, [given["glossary"]])])
    models = load_models(paths, reporter)
    chosen = {key: given[key] for key in Options.__annotations__ if given.get(key) is not None}
    if path := given["glossary"]:
        chosen["glossary"] = Glossary.read(path, models[0].languages, given["encoding"], reporter)
    try:
        search_for(chosen, models[0].decode)
    except NmtError as error:
        raise click.UsageError(str(error)) from None
    device = choose_device(hardware.device)
    return Translator(models, device, hardware.precision, given["cuda_graphs"], reporter), chosen


def _as_json(result: "Translation", _: int) -> str:
    def fields(each: "Translation") -> dict[str, Any]:
        return {k: value for k, value in vars(each).items() if value is not None or k == "warning"}

    return json.dumps(result, ensure_ascii=False, default=fields)


def _as_text(result: "Translation", number: int) -> str:
    """The text comes last, since it may hold tabs itself."""
    rows = []
    for each in result.n_best or [result]:
        columns = [str(number), f"{each.score:.4f}"] if result.n_best else []
        if each.alignment is not None:
            columns.append(" ".join(f"{source}-{target}" for source, target in each.alignment))
        rows.append("\t".join([*columns, each.text]))
    return "\n".join(rows)


def _check_streams(source: Path, output: Path) -> bool:
    """Whether the source is a plain file. Refuses to write over it."""
    status = os.fstat(0) if source == STANDARD_STREAM else source.stat()
    is_file = stat.S_ISREG(status.st_mode)
    if is_file and (output == STANDARD_STREAM or output.exists()):
        written = os.fstat(1) if output == STANDARD_STREAM else output.stat()
        if os.path.samestat(status, written):
            raise click.ClickException(f"{name_of(source)} is also the output. Name another file.")
    return is_file
