"""Prepared data: a folder with the vocabulary, memory-mapped piece ids and held-out text."""

import hashlib
import json
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from nmt_cli.data.encoded_pairs import LENGTH_TYPE, EncodedPairs, id_type
from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_digests, reading
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines
from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt
from nmt_cli.vocabulary.interface import VocabularyRecord
from nmt_cli.vocabulary.loader import load_vocabulary, version_1_vocabulary

IDS_FILE, LENGTHS_FILE = "train.ids", "train.lengths"
EXAMPLES_FILE = "train.lessons"
EXAMPLE_TYPE = np.dtype([("pair", "<u4"), ("kind", "u1")])
DROPPED_FILE = "dropped.jsonl"
_DROPPED_SHOWN = 3  # For each reason.
_DROPPED_READ = 100_000
_SAMPLES = 8
_SHOWN_CHARACTERS = 200
_LONGEST_SAMPLE = 300
_COUNTS = ("read", "kept", "train", "valid", "test", "vocab_size")  # Every summary has these.


class ExampleKind(IntEnum):
    OWN_SPANS = 0
    INVENTED_SPANS = 1
    COPY = 2


def _upgrade(header: dict[str, Any], folder: Path) -> dict[str, Any]:
    return header | {"vocabulary": version_1_vocabulary(folder)}


DATA_FORMAT = Format("nmt data", 2, "data.json", _upgrade)


class Dataset:
    """An opened folder of prepared data."""

    def __init__(self, folder: Path) -> None:
        if not DATA_FORMAT.is_in(folder):
            inner = folder / "data"
            advice = (
                f"Name {inner}" if DATA_FORMAT.is_in(inner) else "Make some with nmt preprocess"
            )
            raise NmtError(f"{folder} is not prepared data. {advice}.")
        self.folder = folder
        header = DATA_FORMAT.read(folder)
        with reading(folder / DATA_FORMAT.header):
            self.languages = from_json(Languages, header["languages"], "languages")
            vocabulary = from_json(VocabularyRecord, header["vocabulary"], "vocabulary")
            # The pairs hold it already. Version 1 had none, whatever its vocabulary's model needs.
            self.states_prompt = "prompt" in header
            self.prompt = NO_PROMPT
            if self.states_prompt:
                self.prompt = from_json(Prompt, header["prompt"], "prompt")
            self.summary = dict(header["summary"])
            for count in _COUNTS:
                from_json(int, self.summary[count], f"summary.{count}")
            from_json(dict[str, int], self.summary["dropped"], "summary.dropped")
            self.request = dict(header["request"])
            self.digests = dict(header["digests"])
            self._ids_digest = self.digests[IDS_FILE]
            self.valid_digest = " ".join(self.digests[f"valid.{side}"] for side in self.languages)
        self.vocabulary = load_vocabulary(folder, vocabulary)

    def describe(self) -> str:
        summary = self.summary
        dropped = [f"{count:,} {reason}" for reason, count in summary["dropped"].items() if count]
        kept = f"Read {summary['read']:,} pairs and kept {summary['kept']:,}"
        if dropped:
            kept += f"; dropped {', '.join(dropped)} (see {self.folder / DROPPED_FILE})"
        return (
            f"{kept}.\nTraining {summary['train']:,}, validation {summary['valid']:,}, "
            f"test {summary['test']:,}; vocabulary of {summary['vocab_size']:,} pieces."
        )

    def portrait(self) -> dict[str, Any]:
        """Adds the first pairs dropped for each reason, and a few samples, to the summary."""
        dropped: dict[str, list[dict[str, Any]]] = {}
        with suppress(NmtError, ValueError, KeyError, TypeError):  # The user may have edited it.
            for line in islice(read_lines(self.folder / DROPPED_FILE), _DROPPED_READ):
                pair = json.loads(line)
                shown = dropped.setdefault(pair["reason"], [])
                if len(shown) < _DROPPED_SHOWN:
                    for side in ("source", "target"):
                        pair[side] = pair[side][:_SHOWN_CHARACTERS]
                    shown.append(pair)
        valid = zip(*self.text("valid"), strict=True)
        pairs = [(source, target) for source, target in valid if 0 < len(source) < _LONGEST_SAMPLE]
        samples = pairs[:: max(1, len(pairs) // _SAMPLES)][:_SAMPLES]
        return self.summary | {"dropped_pairs": dropped, "samples": samples}

    def verify(self) -> None:
        check_digests(self.folder, self.digests)

    @cached_property
    def train(self) -> EncodedPairs:
        pairs = self.with_examples
        return replace(pairs, lengths=pairs.lengths[: self.summary["train"]])

    @cached_property
    def examples(self) -> np.ndarray:
        """Holds the pair and the kind of each example. The copy examples come last."""
        with reading(self.folder / EXAMPLES_FILE):
            return np.fromfile(self.folder / EXAMPLES_FILE, EXAMPLE_TYPE)

    @property
    def has_span_examples(self) -> bool:
        return bool((self.examples["kind"] != ExampleKind.COPY).any())

    @cached_property
    def train_digest(self) -> str:
        """Tells one training corpus from another.

        It leaves the copy examples out, which version 1 lacks, so that a run from then can go on
        with its corpus prepared anew.
        """
        copy_examples = np.count_nonzero(self.examples["kind"] == ExampleKind.COPY)
        if not copy_examples:
            return str(self._ids_digest)
        pairs = self.with_examples
        end = pairs.lengths[:-copy_examples].sum(dtype=np.int64)
        return hashlib.sha256(pairs.ids[:end].data).hexdigest()

    @cached_property
    def with_examples(self) -> EncodedPairs:
        """Holds the training pairs, and behind them the span examples and copy examples."""
        self.verify()
        ids = np.memmap(self.folder / IDS_FILE, id_type(len(self.vocabulary)), mode="r")
        lengths = np.fromfile(self.folder / LENGTHS_FILE, LENGTH_TYPE)
        return EncodedPairs(np.asarray(ids), lengths.reshape(-1, 2), self.vocabulary.special)

    def text(self, split: str) -> tuple[list[str], list[str]]:
        """Returns the sources and the references of "valid" or "test"."""
        source, target = (self.folder / f"{split}.{language}" for language in self.languages)
        return list(read_lines(source)), list(read_lines(target))
