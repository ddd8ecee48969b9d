"""Which pairs are left out of training, and why."""

import json
import re
import tempfile
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import compress
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from nmt_cli.callbacks import Reporter
from nmt_cli.config import MAX_PIECES, MAX_POSITIONS
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.diagnosis import doubts_about
from nmt_cli.text.lines import is_blank, normalize

REASONS = ("empty", "too_long", "length_ratio", "duplicates", "overlap")
_LONGEST_PIECE = 16  # characters; SentencePiece's limit
_MAX_RATIO, _SLACK = 3, 10  # The slack, in letters, spares short sentences.
_PAIRS_PER_REPORT = 20_000
# Han, kana and Hangul: one of these says about as much as three letters.
_DENSE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+")
_BYTES_BELOW_DENSE = bytes(range(0xE3))  # in UTF-8; a quicker way to see that there are none


class TrainingPair(NamedTuple):
    corpus: int  # its position among those of --train
    line: int
    source: str
    target: str


class Cleaner:
    """Holds the pairs on disk and only their fingerprints in memory, and logs each that it drops.

    Each direction has its own. `corpora` are those that serve it, by their positions among those
    of --train. `keep` names the reasons that are switched off.
    """

    def __init__(
        self, corpora: Mapping[int, Corpus], keep: Collection[str], folder: Path, log: IO[str]
    ) -> None:
        self.read = 0
        self.characters = 0
        self.dropped = dict.fromkeys(REASONS, 0)
        self.max_pieces = MAX_POSITIONS - 1 if "too_long" in keep else MAX_PIECES
        self.corpora, self._keep, self._log = corpora, keep, log
        self._spool = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._fingerprints = bytearray()  # of each spooled pair's source and target

    def close(self) -> None:
        self._spool.close()

    def fill(self, reporter: Reporter) -> None:
        """Reads the corpora, dropping the pairs that can be judged on their own."""
        for index, corpus in self.corpora.items():
            shapes = array("I")  # each pair's line and two lengths
            copies = 0
            for line, source, target in corpus.pairs(reporter):
                pair = TrainingPair(index, line, normalize(source), normalize(target))
                lengths = _letters(pair.source), _letters(pair.target)
                shapes.extend((line, *lengths))
                if source and source == target:
                    copies += 1
                self._add(pair, *lengths)
                if self.read % _PAIRS_PER_REPORT == 0:
                    reporter.progress("Reading", self.read, None)
            if not shapes and len(self.corpora) > 1:
                reporter.warn(f"{corpus.name} is empty.")
            for doubt in doubts_about(np.frombuffer(shapes, np.uint32).reshape(-1, 3), copies):
                reporter.warn(f"{corpus.name}: {doubt}")
        reporter.progress("Reading", self.read, self.read)

    def _add(self, pair: TrainingPair, source_letters: int, target_letters: int) -> None:
        self.read += 1
        corpus, line, source, target = pair
        shorter, longer = sorted((source_letters, target_letters))
        is_empty = is_blank(source) or is_blank(target)
        is_lopsided = longer + _SLACK > _MAX_RATIO * (shorter + _SLACK) and not is_empty
        if is_empty and "empty" not in self._keep:
            self.drop(pair, "empty")
        elif max(len(source), len(target)) > self.max_pieces * _LONGEST_PIECE:
            self.drop(pair, "too_long")
        elif is_lopsided and "length_ratio" not in self._keep:
            self.drop(pair, "length_ratio")
        else:
            sides = source.encode(), target.encode()
            self._spool.write(b"%d\t%d\t%b\t%b\n" % (corpus, line, *sides))
            self._fingerprints += _fingerprint(sides[0]) + _fingerprint(sides[1])
            self.characters += len(source) + len(target)

    def drop(self, pair: TrainingPair, reason: str) -> None:
        self.dropped[reason] += 1
        record = pair._asdict() | {"corpus": self.corpora[pair.corpus].name, "reason": reason}
        self._log.write(json.dumps(record, ensure_ascii=False) + "\n")

    def sift(self, held_out_sources: Iterable[str], elsewhere: Iterable[str] = ()) -> np.ndarray:
        """Drops repeats and pairs that overlap with what is held out. Returns a mask of the rest.

        `elsewhere` is the text that other directions hold out, which may be on neither side.
        """
        sources, targets = self._fingerprints_by_side()
        repeated = np.zeros(len(sources), bool)
        overlapping = np.zeros(len(sources), bool)
        if "duplicates" not in self._keep:
            # The factor keeps a pair apart from the one with its sides exchanged.
            _, firsts = np.unique(sources * np.uint64(3) + targets, return_index=True)
            repeated[:] = True
            repeated[firsts] = False
        if "overlap" not in self._keep:
            overlapping = np.isin(sources, _fingerprints(held_out_sources))
            overlapping |= self.having_any(elsewhere)
        dropped = repeated | overlapping
        for pair, is_repeat in zip(self.pairs(dropped), repeated[dropped], strict=True):
            self.drop(pair, "duplicates" if is_repeat else "overlap")
        return ~dropped

    def having_any(self, sentences: Iterable[str]) -> np.ndarray:
        """Returns a mask of the pairs that have one of these sentences, on either side."""
        sources, targets = np.isin(self._fingerprints_by_side(), _fingerprints(sentences))
        return sources | targets

    def hold_out(self, among: np.ndarray, count: int, preferred: np.ndarray) -> np.ndarray:
        """Returns a mask of about `count` pairs, which shares no source with the others."""
        sources = self._fingerprints_by_side()[0]
        # Fingerprints are as good as random, and all pairs with one source have the same.
        chosen = _lowest(sources[among & preferred], count)
        others = _lowest(sources[among & ~preferred], count - len(chosen))
        return among & np.isin(sources, np.concatenate([chosen, others]))

    def pairs(self, mask: np.ndarray) -> Iterator[TrainingPair]:
        self._spool.seek(0)
        for record in compress(self._spool, mask.tobytes()):
            corpus, line, source, target = record[:-1].decode().split("\t")
            yield TrainingPair(int(corpus), int(line), source, target)

    def _fingerprints_by_side(self) -> np.ndarray:
        return _as_numbers(self._fingerprints).reshape(-1, 2).T


def _letters(text: str) -> int:
    """Measures the text in a way that is fair between scripts."""
    if text.isascii() or not text.encode().translate(None, _BYTES_BELOW_DENSE):
        return len(text)
    return len(text) + 2 * sum(map(len, _DENSE.findall(text)))


def _lowest(numbers: np.ndarray, count: int) -> np.ndarray:
    return numbers if count >= len(numbers) else np.partition(numbers, count)[:count]


def _fingerprints(sentences: Iterable[str]) -> np.ndarray:
    return _as_numbers(b"".join(_fingerprint(normalize(each).encode()) for each in sentences))


def _as_numbers(fingerprints: bytes | bytearray) -> np.ndarray:
    return np.frombuffer(fingerprints, ">u8").astype(np.uint64)


def _fingerprint(text: bytes) -> bytes:
    return blake2b(text, digest_size=8).digest()
