"""Prepared data: a folder with the vocabulary, memory-mapped piece ids and held-out text."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_digests, reading
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines
from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import VocabularyRecord
from nmt_cli.vocabulary.loader import load_vocabulary, version_1_vocabulary
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS, SpecialIds

IDS_FILE, LENGTHS_FILE = "train.ids", "train.lengths"
EXAMPLES_FILE = "train.lessons"
EXAMPLE_TYPE = np.dtype([("pair", "<u4"), ("kind", "u1")])
DROPPED_FILE = "dropped.jsonl"
LENGTH_TYPE = np.dtype("<u2")
_DROPPED_SHOWN = 3  # For each reason.
_DROPPED_READ = 100_000
_SAMPLES = 8
_SHOWN_CHARACTERS = 200
_LONGEST_SAMPLE = 300


class ExampleKind(IntEnum):
    OWN_SPANS = 0
    INVENTED_SPANS = 1
    COPY = 2


_COUNTS = ("read", "kept", "train", "valid", "test", "vocab_size")


def _upgrade(header: dict[str, Any], folder: Path) -> dict[str, Any]:
    return header | {"vocabulary": version_1_vocabulary(folder)}


DATA_FORMAT = Format("nmt data", 2, "data.json", _upgrade)


def id_type(vocab_size: int) -> np.dtype:
    return np.dtype("<u2" if vocab_size <= 1 << 16 else "<u4")


@dataclass(frozen=True)
class EncodedPairs:
    """Each pair's source and then its target, back to back; each closes with the end piece."""

    ids: np.ndarray
    lengths: np.ndarray  # [pairs, 2]
    special: SpecialIds

    @staticmethod
    def of(
        pairs: Sequence[tuple[list[int], list[int]]],
        vocab_size: int,
        special: SpecialIds = OWN_SPECIAL_IDS,
    ) -> "EncodedPairs":
        sentences = list(chain.from_iterable(pairs))
        ids = np.fromiter(chain.from_iterable(sentences), id_type(vocab_size))
        return EncodedPairs.ended(ids, np.fromiter(map(len, sentences), np.int64), special)

    @staticmethod
    def ended(ids: np.ndarray, lengths: np.ndarray, special: SpecialIds) -> "EncodedPairs":
        """Makes pairs from sentences that lack their end piece."""
        ended = np.insert(ids, lengths.cumsum(), special.end)
        fits_type = lengths.max(initial=0) < np.iinfo(LENGTH_TYPE).max
        with_end = (lengths + 1).astype(LENGTH_TYPE if fits_type else int)
        return EncodedPairs(ended, with_end.reshape(-1, 2), special)

    def framed(self, framing: Framing) -> "EncodedPairs":
        """Puts the prompt before each source, and the forced pieces before each target."""
        prompt, forced = framing.before_source, framing.before_target[1:]
        if not prompt and not forced:
            return self
        lengths = self.lengths.astype(np.int64)
        source_starts = self._ends - lengths.sum(axis=1)
        target_starts = source_starts + lengths[:, 0]
        lacks_tag = ~np.isin(self.ids[source_starts], list(framing.vocabulary.typed_tags))
        places = [source_starts[lacks_tag].repeat(len(prompt)), target_starts.repeat(len(forced))]
        pieces = [np.tile(prompt, lacks_tag.sum()), np.tile(forced, len(self))]
        ids = np.insert(self.ids, np.concatenate(places), np.concatenate(pieces))
        lengths[lacks_tag, 0] += len(prompt)
        lengths[:, 1] += len(forced)
        return EncodedPairs(ids, lengths, self.special)

    def only(self, mask: np.ndarray) -> "EncodedPairs":
        ids = self.ids[mask.repeat(self.lengths.sum(axis=1, dtype=np.int64))]
        return EncodedPairs(ids, self.lengths[mask].astype(LENGTH_TYPE), self.special)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.lengths.sum(axis=1, dtype=np.int64).cumsum()

    def padded(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the sources and the targets of these pairs, each as [pairs, longest]."""
        source_lengths, target_lengths = self.lengths[pairs].astype(np.int64).T
        target_starts = self._ends[pairs] - target_lengths
        sources = self._gather(target_starts - source_lengths, source_lengths)
        return sources, self._gather(target_starts, target_lengths)

    def _gather(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        steps = np.arange(lengths.max())
        ids = self.ids.take(starts[:, None] + steps, mode="clip").astype(np.int64)
        return np.where(steps < lengths[:, None], ids, self.special.pad)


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
