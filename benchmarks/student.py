"""A student beside its teacher, each with its own search: BLEU, and speed from text to text."""

import argparse
from functools import partial
from pathlib import Path

import torch

from benchmarks.common import interleaved, processor
from nmt_cli import Translator, score
from nmt_cli.data.corpus import Corpus
from nmt_cli.devices import keep_freed_memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("teacher", type=Path)
    parser.add_argument("student", type=Path)
    parser.add_argument("corpus", help="a test set, named as for nmt run")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    keep_freed_memory()
    torch.set_num_threads(arguments.threads)

    student = Translator.load(arguments.student)
    languages = student.languages
    models = {
        "teacher": Translator.load(arguments.teacher, languages=languages),
        "student": student,
    }
    _, sources, references = zip(*Corpus.find(arguments.corpus, languages).pairs(), strict=True)
    print(processor())
    for raw in (False, True):
        runs = {name: partial(each.translate, sources, raw=raw) for name, each in models.items()}
        scores = score({name: run() for name, run in runs.items()}, references, languages=languages)
        seconds = interleaved(dict(runs), arguments.rounds)
        for name, result in zip(runs, scores, strict=True):
            print(
                f"{name}{', --raw' if raw else ''}: BLEU {result['bleu']:.2f}, "
                f"{len(sources) / seconds[name]:,.0f} lines a second, "
                f"{seconds['teacher'] / seconds[name]:.2f} times the teacher's"
            )


if __name__ == "__main__":
    main()
