"""nmt preprocess on a corpus of WMT14's size, beside SentencePiece's own training and encoding.

Each pair of the corpus is two random pairs of the given ones, joined.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import BASE_PIECES, NMT
from nmt_cli.data.corpus import Corpus
from nmt_cli.text.languages import Languages

# The least that any toolkit must do, with our settings and a sample as large as ours.
SENTENCEPIECE = f"""
import itertools, os, sentencepiece, sys
prefix, threads = sys.argv[1], os.cpu_count()
files = [prefix + ".en", prefix + ".de"]
sentencepiece.SentencePieceTrainer.train(
    input=files, model_prefix=prefix, model_type="bpe", vocab_size={BASE_PIECES},
    input_sentence_size=2_000_000, character_coverage=1.0, byte_fallback=True,
    normalization_rule_name="identity", num_threads=threads, minloglevel=2)
model = sentencepiece.SentencePieceProcessor(prefix + ".model")
for name in files:
    with open(name, encoding="utf-8", newline="\\n") as file:
        while lines := [line[:-1] for line in itertools.islice(file, 20_000)]:
            model.encode(lines, num_threads=threads)
"""


def write_corpus(prefix: Path, corpora: list[str], count: int) -> None:
    languages, rng = Languages("en", "de"), random.Random(0)
    pairs = [pair[1:] for name in corpora for pair in Corpus.find(name, languages).pairs()]
    with (
        prefix.with_suffix(".en").open("w", encoding="utf-8") as english,
        prefix.with_suffix(".de").open("w", encoding="utf-8") as german,
    ):
        for _ in range(count):
            first, second = rng.choices(pairs, k=2)
            english.write(f"{first[0]} {second[0]}\n")
            german.write(f"{first[1]} {second[1]}\n")


def measure(name: str, command: list) -> None:
    began = time.monotonic()
    process = subprocess.Popen(list(map(str, command)))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    seconds = time.monotonic() - began
    busy = (usage.ru_utime + usage.ru_stime) / seconds
    print(f"{name}: {seconds:.0f} s, {usage.ru_maxrss // 1024:,} MB, {busy:.2f} cores", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", help="English-German")
    parser.add_argument("--pairs", type=int, nargs="+", default=[450_000, 4_500_000])
    arguments = parser.parse_args()
    for count in arguments.pairs:
        with tempfile.TemporaryDirectory() as folder:
            write_corpus(prefix := Path(folder) / "train", arguments.corpora, count)
            options = ["-l", "en-de", "--train", prefix, "--vocab-size", BASE_PIECES]
            measure(f"nmt, {count:,} pairs", [*NMT, "preprocess", *options, "-o", f"{prefix}-data"])
            measure("SentencePiece", [sys.executable, "-c", SENTENCEPIECE, prefix])
