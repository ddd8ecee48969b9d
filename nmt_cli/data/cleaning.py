"""Which pairs are left out of training, and why."""

import hashlib
import json
import tempfile
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.text import is_blank, normalize
from nmt_cli.reporting import Reporter

REASONS = ("empty", "too_long", "duplicates", "overlap")
MAX_PIECES = 250
_LONGEST_PIECE = 16  # characters; SentencePiece's limit


class Candidate(NamedTuple):
    corpus: int
    line: int
    source: str
    target: str


class Sieve:
    """Holds the pairs on disk and only their fingerprints in memory, and logs each that it drops.

    `keep` names the reasons that are switched off.
    """

    def __init__(
        self, corpora: Sequence[Corpus], keep: Collection[str], folder: Path, log: IO[str]
    ) -> None:
        self.read = 0
        self.characters = 0
        self.dropped = dict.fromkeys(REASONS, 0)
        self.max_pieces = MAX_POSITIONS - 1 if "too_long" in keep else MAX_PIECES
        self._corpora, self._keep, self._log = corpora, keep, log
        self._spool = tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder)  # noqa: SIM115
        self._fingerprints = array("Q")  # of each spooled pair's source and target

    def close(self) -> None:
        self._spool.close()

    def fill(self, reporter: Reporter) -> None:
        """Reads the corpora, dropping the pairs that can be judged on their own."""
        for index, corpus in enumerate(self._corpora):
            for line, source, target in corpus:
                self._add(Candidate(index, line, normalize(source), normalize(target)))
                if self.read % 20_000 == 0:
                    reporter.progress("Reading", self.read, None)
        reporter.progress("Reading", self.read, self.read)

    def _add(self, pair: Candidate) -> None:
        self.read += 1
        corpus, line, source, target = pair
        if "empty" not in self._keep and (is_blank(source) or is_blank(target)):
            self.drop(pair, "empty")
        elif max(len(source), len(target)) > self.max_pieces * _LONGEST_PIECE:
            self.drop(pair, "too_long")
        else:
            self._spool.write(f"{corpus}\t{line}\t{source}\t{target}\n")
            self._fingerprints.extend((_fingerprint(source), _fingerprint(target)))
            self.characters += len(source) + len(target)

    def drop(self, pair: Candidate, reason: str) -> None:
        self.dropped[reason] += 1
        record = pair._asdict() | {"corpus": self._corpora[pair.corpus].name, "reason": reason}
        self._log.write(json.dumps(record, ensure_ascii=False) + "\n")

    def sift(self, held_out_sources: Iterable[str]) -> np.ndarray:
        """Drops repeats and pairs whose source is held out. Returns a mask of the rest."""
        sources, targets = self._columns()
        repeated, overlapping = np.zeros((2, len(sources)), bool)
        if "duplicates" not in self._keep:
            repeated[:] = True
            repeated[np.unique(sources * np.uint64(3) + targets, return_index=True)[1]] = False
        if "overlap" not in self._keep:
            held_out = [_fingerprint(normalize(source)) for source in held_out_sources]
            overlapping = np.isin(sources, np.array(held_out, np.uint64)) & ~repeated
        dropped = repeated | overlapping
        for pair, is_repeat in zip(self.pairs(dropped), repeated[dropped], strict=True):
            self.drop(pair, "duplicates" if is_repeat else "overlap")
        return ~dropped

    def hold_out(self, among: np.ndarray, count: int) -> np.ndarray:
        """A mask of about `count` pairs, which shares no source with the others."""
        sources = self._columns()[0]
        # Fingerprints are as good as random, and all pairs with one source have the same.
        return among & (sources <= np.partition(sources[among], count - 1)[count - 1])

    def pairs(self, mask: np.ndarray) -> Iterator[Candidate]:
        self._spool.seek(0)
        for wanted, record in zip(mask.tobytes(), self._spool, strict=True):
            if wanted:
                corpus, line, source, target = record[:-1].split("\t")
                yield Candidate(int(corpus), int(line), source, target)

    def _columns(self) -> np.ndarray:
        return np.array(self._fingerprints, np.uint64).reshape(-1, 2).T


def _fingerprint(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
