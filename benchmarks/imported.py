"""An imported Marian model beside Transformers' generate, from text to text.

The model has OPUS-MT's shape and random weights, so both sides' output lengths are forced.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from transformers import MarianMTModel, MarianTokenizer

from benchmarks.common import base_model, generated_news, interleaved, processor
from benchmarks.translation import FORCED_LENGTH
from nmt_cli.convert.importing import import_model
from nmt_cli.convert.marian_export import export_marian
from nmt_cli.devices import keep_freed_memory
from nmt_cli.text.lines import read_lines
from nmt_cli.translation.translator import Translator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="default: generated sentences")
    parser.add_argument("--vocabulary-corpus")
    parser.add_argument("--every", type=int, default=48, help="take every Nth sentence")
    parser.add_argument("--batch-size", type=int, default=16, help="of generate")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(given.threads)
    lines = list(read_lines(given.source)) if given.source else generated_news(3000)
    lines = sorted(lines[:: given.every], key=len)
    base = base_model(Path("runs/bench/base"), given.vocabulary_corpus)
    with tempfile.TemporaryDirectory() as folder:
        export_marian(
            base.with_record(model=replace(base.config, activation="swish")), Path(folder)
        )
        import_model(folder, Path(folder, "imported"))
        ours = Translator.load(Path(folder, "imported"), device="cpu")
        theirs, tokenizer = (c.from_pretrained(folder) for c in (MarianMTModel, MarianTokenizer))

    def generate() -> None:
        for first in range(0, len(lines), given.batch_size):
            some = lines[first : first + given.batch_size]
            found = theirs.generate(
                **tokenizer(some, return_tensors="pt", padding=True),
                num_beams=4,
                min_length=FORCED_LENGTH + 2,  # it counts the start and the end
                max_length=FORCED_LENGTH + 2,
            )
            tokenizer.batch_decode(found, skip_special_tokens=True)

    lengths = {"min_length": FORCED_LENGTH, "max_length": FORCED_LENGTH}
    contenders = {"nmt": lambda: ours.translate(lines, raw=True, **lengths), "generate": generate}
    seconds = interleaved(contenders, given.rounds)
    print(f"{processor()}, {given.threads} threads, {len(lines)} sentences")
    for name, own in seconds.items():
        speed = len(lines) * FORCED_LENGTH / own
        print(f"{name:10} {speed:7,.0f} tokens/s {seconds['generate'] / own:6.2f}x")


if __name__ == "__main__":
    main()
