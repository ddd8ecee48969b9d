"""Prepared data: a folder with the vocabulary, memory-mapped piece ids and held-out text."""

import hashlib
import json
import math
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
from nmt_cli.text.languages import Languages, listed
from nmt_cli.text.lines import read_lines
from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.directions import Direction, Directions, Prompt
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
_COUNTS = ("read", "kept", "train", "valid", "test")  # Each direction has these.


class ExampleKind(IntEnum):
    OWN_SPANS = 0
    INVENTED_SPANS = 1
    COPY = 2


def _upgrade(header: dict[str, Any], folder: Path) -> dict[str, Any]:
    return header | {"vocabulary": version_1_vocabulary(folder)}


DATA_FORMAT = Format("nmt data", 2, "data.json", _upgrade)


class Dataset:
    """An opened folder of prepared data. Its pairs lie in order of direction, then of corpus."""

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
            vocabulary = from_json(VocabularyRecord, header["vocabulary"], "vocabulary")
            # A header with one direction describes it at its top level.
            entries = from_json(tuple[dict, ...], header.get("directions", [header]), "directions")
            self.directions = [_direction(entry) for entry in entries]
            # The pairs hold it already. Version 1 had none, whatever its vocabulary's model needs.
            self.states_prompt = "prompt" in entries[0]
            self.summary = dict(header["summary"])
            _check_counts(self.summary, (*_COUNTS, "vocab_size"))
            for languages in self.all_languages:
                _check_counts(self.summary_of(languages), _COUNTS)
            self.request = dict(header["request"])
            self.digests = dict(header["digests"])
            self._ids_digest = self.digests[IDS_FILE]
            self._valid_digests = {
                name: self.digests[name]
                for languages in self.all_languages
                for name in text_files("valid", languages, self.has_several_directions)
            }
            self.valid_digest = " ".join(self._valid_digests.values())
        self.vocabulary = load_vocabulary(folder, vocabulary)

    @property
    def all_languages(self) -> list[Languages]:
        return [direction.languages for direction in self.directions]

    @property
    def has_several_directions(self) -> bool:
        return len(self.directions) > 1

    @property
    def languages(self) -> Languages:
        """Only data with one direction has them."""
        if self.has_several_directions:
            raise NmtError(f"{self.folder} holds {listed(self.all_languages)}, not one direction.")
        return self.directions[0].languages

    @property
    def prompt_ids(self) -> list[int]:
        return [self.vocabulary.ids[name] for name in Directions.of(self.directions).pieces()]

    def summary_of(self, languages: Languages) -> dict[str, Any]:
        """Gives one direction's counts. `summary` has the sums of all."""
        if self.has_several_directions:
            return self.summary["directions"][str(languages)]
        return self.summary

    def describe(self) -> str:
        summary = self.summary
        dropped = [f"{count:,} {reason}" for reason, count in summary["dropped"].items() if count]
        kept = f"Read {summary['read']:,} pairs and kept {summary['kept']:,}"
        if dropped:
            kept += f"; dropped {', '.join(dropped)} (see {self.folder / DROPPED_FILE})"
        lines = [
            f"{kept}.",
            f"Training {summary['train']:,}, validation {summary['valid']:,}, "
            f"test {summary['test']:,}; vocabulary of {summary['vocab_size']:,} pieces.",
        ]
        for name, own in summary.get("directions", {}).items():
            lines.append(
                f"  {name}: training {own['train']:,}, validation {own['valid']:,}, "
                f"test {own['test']:,}"
            )
        return "\n".join(lines)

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
        samples = [(each, pair) for each in self.all_languages for pair in self._samples(each)]
        return self.summary | {
            "dropped_pairs": dropped,
            "samples": [pair for _, pair in samples],
            "sample_directions": [languages for languages, _ in samples],
        }

    def _samples(self, languages: Languages) -> list[tuple[str, str]]:
        valid = zip(*self.text("valid", languages), strict=True)
        pairs = [(source, target) for source, target in valid if 0 < len(source) < _LONGEST_SAMPLE]
        count = math.ceil(_SAMPLES / len(self.directions))
        return pairs[:: max(1, len(pairs) // count)][:count]

    def verify(self) -> None:
        check_digests(self.folder, self.digests)

    def verify_validation_sets(self) -> None:
        check_digests(self.folder, self._valid_digests)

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

    def text(self, split: str, languages: Languages | None = None) -> tuple[list[str], list[str]]:
        """Returns the sources and the references of "valid" or "test" in one direction."""
        names = text_files(split, languages or self.languages, self.has_several_directions)
        source, target = (self.folder / name for name in names)
        return list(read_lines(source)), list(read_lines(target))


def text_prefix(split: str, languages: Languages, is_one_of_several: bool) -> str:
    return f"{split}.{languages}" if is_one_of_several else split


def text_files(split: str, languages: Languages, is_one_of_several: bool) -> list[str]:
    """Names the two sides of a held-out set: valid.en, or valid.en-de.en beside other sets."""
    return [f"{text_prefix(split, languages, is_one_of_several)}.{side}" for side in languages]


def _direction(entry: dict[str, Any]) -> Direction:
    languages = from_json(Languages, entry["languages"], "languages")
    return Direction(languages, from_json(Prompt, entry.get("prompt", {}), "prompt"))


def _check_counts(summary: dict[str, Any], counts: tuple[str, ...]) -> None:
    for count in counts:
        from_json(int, summary[count], f"summary.{count}")
    from_json(dict[str, int], summary["dropped"], "summary.dropped")
