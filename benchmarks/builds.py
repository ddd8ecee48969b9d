"""Each build of the kernels that this processor can run, on the same text and one thread."""

import argparse
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.common import interleaved, processor
from nmt_cli import Translator
from nmt_cli.decoding.backends import choice
from nmt_cli.devices import keep_freed_memory
from nmt_cli.kernels import usable_kernels
from nmt_cli.text.lines import read_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="it must translate English to German")
    parser.add_argument("source", type=Path)
    parser.add_argument("--every", type=int, default=60, help="take every Nth line")
    given = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(1)
    lines, trials = list(read_lines(given.source))[:: given.every], {}
    for kernels in usable_kernels():
        with patch.object(choice, "usable_kernels", return_value=[kernels]):
            translator = Translator.load(given.model, languages="en-de", device="cpu")
        trials[kernels.instruction_set] = partial(translator.translate, lines, raw=True)
    print(f"{processor()}; {len(lines)} lines")
    for name, seconds in interleaved(trials, rounds=3).items():
        print(f"{name}: {len(lines) / seconds:.1f} lines a second")


if __name__ == "__main__":
    main()
