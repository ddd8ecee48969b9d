import sys
from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.config import MAX_BEAM_SIZE, MAX_POSITIONS
from nmt_cli.errors import NmtError
from nmt_cli.storage import check_not_among
from nmt_cli.text.lines import STANDARD_STREAM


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
@options.direction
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

    If a translation from one file into another is stopped, the same command goes on from there.
    """
    hardware = options.hardware_request(given)

    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.devices import choose_device
    from nmt_cli.translation.files import LineJob, Setup, check_streams, translate_lines
    from nmt_cli.translation.glossary import Glossary
    from nmt_cli.translation.options import Options, search_for
    from nmt_cli.translation.translator import Translator, load_models, model_files

    is_file = check_streams(source, output)
    reporter = ConsoleReporter(bars=is_file or output != STANDARD_STREAM)
    folders = [find_model(path, reporter) for path in models]
    check_not_among(output, [*model_files(folders), *filter(None, [given["glossary"]])])
    loaded = load_models(folders, reporter, given["languages"])
    chosen = {key: given[key] for key in Options.__annotations__ if given.get(key) is not None}
    if path := given["glossary"]:
        chosen["glossary"] = Glossary.read(path, loaded[0].languages, given["encoding"], reporter)
    try:
        search_for(chosen, loaded[0].decode)
    except NmtError as error:
        raise click.UsageError(str(error)) from None
    setup = Setup(folders, choose_device(hardware.device, reporter), hardware.precision)
    translator = Translator(loaded, setup.device, setup.precision, given["cuda_graphs"], reporter)

    if source == STANDARD_STREAM and sys.stdin.isatty():
        reporter.note(f"Type {translator.languages.source} text, a line at a time. Ctrl-D ends.")
    job = LineJob(source, output, chosen, given["encoding"], given["as_json"])
    count = translate_lines(translator, setup, job, reporter)
    if output != STANDARD_STREAM:
        reporter.note(f"Translated {count:,} {'line' if count == 1 else 'lines'} into {output}.")
        if not (given["as_json"] or given["n_best"] or given["align"]):
            suggest_next("score", output, "-r", "REFERENCE", "-l", translator.languages)
