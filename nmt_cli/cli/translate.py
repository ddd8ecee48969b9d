import json
import os
import stat
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.config import MAX_BEAM_SIZE, MAX_POSITIONS, DecodeConfig
from nmt_cli.data.text import STANDARD_STREAM, name_of, new_text_file, read_lines
from nmt_cli.data.windows import file_windows, pipe_windows
from nmt_cli.storage import check_not_among

_FILE = click.Path(path_type=Path, allow_dash=True)
_MAX_WARNINGS = 20


@click.command(
    epilog=options.example(
        "translate model -i news.en -o news.de", "translate model --beam-size 1 < news.en"
    )
)
@click.argument("model", type=options.PATH)
@click.option(
    "-i",
    "--input",
    "source",
    type=_FILE,
    default="-",
    metavar="FILE",
    help="[default: standard input]",
)
@click.option(
    "-o", "--output", type=_FILE, default="-", metavar="FILE", help="[default: standard output]"
)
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
    "--raw", is_flag=True, help="The model alone, with no handling of the text around it."
)
@options.hardware("int8")
@click.option(
    "--cuda-graphs", is_flag=True, help="Replay each step as a CUDA graph (experimental)."
)
@options.encoding
@options.as_json
def translate(model: Path, source: Path, output: Path, **given: Any) -> None:
    """Translate text, line for line.

    MODEL is a model folder, a checkpoint, or a run, which stands for its best model. Its recipe's
    decode settings replace the defaults shown here.
    """
    is_file = _check_streams(source, output)
    hardware = options.hardware_request(given)

    from nmt_cli.checkpoint.model_folder import MODEL_FILES, Model
    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.decoding.translator import Translator
    from nmt_cli.devices import choose_device

    reporter = ConsoleReporter(bars=is_file or output != STANDARD_STREAM)
    folder = find_model(model, reporter)
    check_not_among(output, [folder / name for name in MODEL_FILES])
    loaded = Model.load(folder)
    chosen = {key.name: given[key.name] for key in fields(DecodeConfig)}
    config = replace(
        loaded.decode, **{key: chosen[key] for key in chosen if chosen[key] is not None}
    )
    device = choose_device(hardware.device)
    translator = Translator(loaded, device, hardware.precision, given["cuda_graphs"], reporter)
    if source == STANDARD_STREAM and sys.stdin.isatty():
        reporter.note(f"Type {loaded.languages.source} text, a line at a time. Ctrl-D ends.")

    windows = (file_windows if is_file else pipe_windows)(read_lines(source, given["encoding"]))
    number = warnings = 0
    with new_text_file(output) as file:
        for window in windows:
            for result in translator.translate(window, config, given["batch_size"], given["raw"]):
                number += 1
                if result.warning and (warnings := warnings + 1) <= _MAX_WARNINGS:
                    reporter.warn(f"{name_of(source)}, line {number:,}: {result.warning}.")
                line = (
                    json.dumps(vars(result), ensure_ascii=False)
                    if given["as_json"]
                    else result.text
                )
                file.write(line + "\n")
            file.flush()
            if not file.isatty():
                reporter.progress("Translating", number, None)
    reporter.progress("Translating", number, number)
    if warnings > _MAX_WARNINGS:
        reporter.warn(f"{warnings:,} lines had a warning. --json shows each.")
    if output != STANDARD_STREAM:
        reporter.note(f"Translated {number:,} lines into {output}.")
        suggest_next("score", output, "-r", "REFERENCE", "-l", loaded.languages)


def _check_streams(source: Path, output: Path) -> bool:
    """Whether the source is a plain file. Refuses to write over it."""
    status = os.fstat(0) if source == STANDARD_STREAM else source.stat()
    is_file = stat.S_ISREG(status.st_mode)
    if is_file and (output == STANDARD_STREAM or output.exists()):
        written = os.fstat(1) if output == STANDARD_STREAM else output.stat()
        if os.path.samestat(status, written):
            raise click.ClickException(f"{name_of(source)} is also the output. Name another file.")
    return is_file
