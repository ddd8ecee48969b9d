import json
from pathlib import Path

import click
import numpy as np

from nmt_cli.cli import options
from nmt_cli.cli.console import print_json, print_table, suggest_next
from nmt_cli.config import TrainConfig
from nmt_cli.data.batching import length_histogram, padding_share, plan_batches
from nmt_cli.storage import check_not_among
from nmt_cli.text.lines import STANDARD_STREAM, write_lines


@click.command(epilog=options.example("batch-by-length data --max-tokens 4096 -o plan.jsonl"))
@click.argument("data", type=options.PATH)
@click.option(
    "--max-tokens",
    type=options.COUNT,
    default=TrainConfig.max_tokens,
    show_default=True,
    metavar="N",
    help="A batch's budget: its sentences times its longer padded side.",
)
@click.option(
    "--epoch",
    type=options.COUNT,
    default=1,
    show_default=True,
    metavar="N",
    help="Each has its own plan.",
)
@click.option(
    "-o", "--output", type=options.PATH, metavar="PLAN.jsonl", help="Save a line per batch."
)
@options.as_json
def batch_by_length(
    data: Path, max_tokens: int, epoch: int, output: Path | None, as_json: bool
) -> None:
    """Show how training batches the data, and how much is padding."""
    from nmt_cli.data.dataset import DATA_FORMAT, Dataset

    dataset = Dataset(data)
    lengths = dataset.train.lengths
    if max_tokens < lengths.max():
        raise click.ClickException(
            f"The longest sentence in {data} has {lengths.max()} tokens. "
            "Give --max-tokens at least that."
        )
    batches = plan_batches(lengths, max_tokens, TrainConfig.seed, epoch - 1)
    if output:
        check_not_among(output, [data / name for name in (DATA_FORMAT.header, *dataset.digests)])
        write_lines(output, (json.dumps(_describe(batch, lengths[batch])) for batch in batches))
    if output == STANDARD_STREAM:
        return
    padding, histogram = padding_share(lengths, batches), length_histogram(lengths)
    if as_json:
        totals = {"pairs": len(lengths), "batches": len(batches), "padding": padding}
        print_json(totals | {"histogram": [bin._asdict() for bin in histogram]})
    else:
        click.echo(f"{len(lengths):,} pairs in {len(batches):,} batches, {padding:.1%} padding.")
        most = max(bin.pairs for bin in histogram)
        rows = [
            (f"{shortest}-{longest}", f"{pairs:,}", "#" * -(-40 * pairs // most))
            for shortest, longest, pairs in histogram
        ]
        print_table(rows, header=("longer side", "pairs", ""))
    suggest_next("train", data, "--set", f"train.max_tokens={max_tokens}", "-o", "run")


def _describe(batch: np.ndarray, lengths: np.ndarray) -> dict[str, object]:
    source_length, target_length = lengths.max(axis=0).tolist()
    return {"source_length": source_length, "target_length": target_length, "pairs": batch.tolist()}
