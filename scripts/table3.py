"""Trains the rows of the paper's Table 3 and prints the table. Run again, it goes on.

Widths and depths are scaled as the base recipe's are to the paper's. As in the paper, scores are
on the validation set, from the last checkpoint, without averaging.
"""

import argparse
import math
import statistics
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

import nmt_cli
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import Recipe, Settings
from nmt_cli.data.dataset import Dataset
from nmt_cli.training.recipe_files import parse_overrides, read_recipe, table3_recipes

SCALED = ("d_model", "d_ff", "d_k", "encoder_layers", "decoder_layers")


class Measurement(NamedTuple):
    perplexity: float
    bleu: float
    parameters: int


class Notes(nmt_cli.Reporter):
    def note(self, message: str) -> None:
        print(message, file=sys.stderr)

    warn = note


def changes_for(row: str, base: Settings) -> Settings:
    """What a row changes in `base`; nothing, if `base` is that row already."""
    paper, ours = Recipe().settings(), Recipe.from_settings(base).settings()
    changes = {
        key: max(1, round(value * ours[key] / paper[key])) if key[6:] in SCALED else value
        for key, value in read_recipe(row).items()
    }
    return {key: value for key, value in changes.items() if value != ours[key]}


def train_and_score(folder: Path, settings: Settings, seed: int, given: argparse.Namespace):
    print(f"{folder}:", file=sys.stderr)
    nmt_cli.train(
        given.data,
        folder,
        recipe=given.base,
        settings=settings | {"train.patience": 0},
        seed=seed,
        device=given.device,
        threads=given.threads,
        reporter=Notes(),
    )
    last, dataset = Run(folder).checkpoints()[-1], Dataset(given.data)
    sources, references = dataset.text("valid")
    lines = nmt_cli.Translator.load(last.folder, device=given.device).translate(sources, raw=True)
    [scores] = nmt_cli.score(lines, references, languages=str(dataset.languages))
    parameters = sum(weight.numel() for weight in Model.load(last.folder).weights.values())
    return Measurement(math.exp(last.validation.loss), scores["bleu"], parameters)


def cell(values: list[float], digits: int) -> str:
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.{digits}f}{spread}"


def main() -> None:
    given = parse_arguments()
    overrides = parse_overrides(given.set)
    base = read_recipe(given.base) | overrides
    digest = zlib.crc32(repr(sorted(base.items())).encode())  # other settings make another table
    folder = given.output / f"{Path(given.base).stem}-{digest:08x}"
    rows = {"base": {}} | {
        name.removeprefix("table3/"): changes
        for name in sorted(
            table3_recipes(), key=lambda name: (name.rstrip("0123456789"), len(name))
        )
        if name.removeprefix("table3/")[0].upper() in given.rows.upper()
        and (changes := changes_for(name, base))
    }
    for changes in rows.values():  # a row that cannot be must not wait for those before it
        Recipe.from_settings(base | changes)
    table = ["| row | change | perplexity | BLEU | parameters (M) |", "|---" * 5 + "|"]
    for name, changes in rows.items():
        results = [
            train_and_score(folder / f"{name}.{seed}", overrides | changes, seed, given)
            for seed in range(1, 1 + (given.seeds if changes else given.base_seeds))
        ]
        perplexities, bleus, parameters = map(list, zip(*results, strict=True))
        change = ", ".join(f"{key.split('.')[1]} = {value}" for key, value in changes.items())
        table.append(
            f"| {name[0].upper() if changes else name} | {change} | {cell(perplexities, 2)} "
            f"| {cell(bleus, 1)} | {parameters[0] / 1e6:.2f} |"
        )
    print("\n".join(table))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="from nmt preprocess")
    add("-o", "--output", type=Path, default=Path("runs/table3"))
    add("--base", default="base", help="the recipe that the rows change")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="for the base recipe")
    add("--rows", default="ABCDE")
    add("--seeds", type=int, default=1, choices=range(1, 11), help="runs of each row")
    add("--base-seeds", type=int, default=1, choices=range(1, 11), help="several show the noise")
    add("--device", default="auto")
    add("--threads", type=int)
    return parser.parse_args()


if __name__ == "__main__":
    try:
        main()
    except nmt_cli.NmtError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped. Run the same command to go on.")
