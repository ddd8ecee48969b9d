"""From cleaned pairs to the files of piece ids, with the examples behind the plain pairs."""

import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from nmt_cli.callbacks import Reporter
from nmt_cli.data.cleaning import Cleaner, TrainingPair
from nmt_cli.data.dataset import EXAMPLE_TYPE, EXAMPLES_FILE, IDS_FILE, LENGTHS_FILE
from nmt_cli.data.encoded_pairs import EncodedPairs, id_type
from nmt_cli.data.examples import Example, ExampleMaker
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary

_CHUNK = 10_000  # This many pairs are encoded at once.
_REMEMBERED_WORDS = 500_000  # On each side. The common words come early, and so find room.
_LONGEST_REMEMBERED = 32
_LEXICON_PAIRS = 30_000


def random_part(mask: np.ndarray, count: int) -> np.ndarray:
    """Returns a mask of about `count` of the pairs in `mask`."""
    return mask & (np.random.default_rng(0).random(len(mask), np.float32) < count / mask.sum())


class PairWriter:
    """Writes the pairs direction by direction, and then the examples of all."""

    def __init__(self, folder: Path, corpus_count: int, total: int, reporter: Reporter) -> None:
        self._corpus_count, self._total, self._reporter = corpus_count, total, reporter
        self._done = self._written = 0
        self._files = ExitStack()
        self._ids, self._lengths, self._origins = (
            self._files.enter_context((folder / name).open("wb"))
            for name in (IDS_FILE, LENGTHS_FILE, EXAMPLES_FILE)
        )
        self._span_spool = self._files.enter_context(closing(_ExampleSpool(folder)))
        self._copy_spool = self._files.enter_context(closing(_ExampleSpool(folder)))

    def add(self, cleaner: Cleaner, training: np.ndarray, framing: Framing) -> dict[str, Any]:
        """Drops the pairs with too many pieces, and returns the summary's figures for the rest."""
        encoder = WordEncoder(framing.vocabulary)
        sample = cleaner.pairs(random_part(training, _LEXICON_PAIRS))
        maker = ExampleMaker([(pair.source, pair.target) for pair in sample], self._total)
        sizes, tokens = np.zeros(self._corpus_count, np.int64), np.zeros(2, np.int64)
        pairs = cleaner.pairs(training)
        while chunk := list(islice(pairs, _CHUNK)):
            encoded = encoder.encode(chunk).framed(framing)
            fits = _fits(encoded, cleaner.max_pieces)
            for index in np.flatnonzero(~fits):
                cleaner.drop(chunk[index], "too_long")
            kept, encoded = [chunk[index] for index in np.flatnonzero(fits)], encoded.only(fits)
            self._ids.write(encoded.ids.tobytes())
            self._lengths.write(encoded.lengths.tobytes())

            span_examples, copy_examples = maker.make(kept, first=self._written)
            if framing.vocabulary.placeholder_tokens:
                self._span_spool.add(span_examples, framing, cleaner.max_pieces)
            self._copy_spool.add(copy_examples, framing, cleaner.max_pieces)

            corpora = np.array([pair.corpus for pair in kept], int)
            sizes += np.bincount(corpora, minlength=len(sizes))
            tokens += encoded.lengths.sum(axis=0, dtype=np.int64)
            self._written += len(kept)
            self._done += len(chunk)
            self._reporter.progress("Encoding", self._done, self._total)
        return {
            "train": int(sizes.sum()),
            "corpus_sizes": sizes.tolist(),
            "source_tokens": int(tokens[0]),
            "target_tokens": int(tokens[1]),
        }

    def append_examples(self) -> None:
        for spool in (self._span_spool, self._copy_spool):
            spool.append_to(self._ids, self._lengths, self._origins)

    def close(self) -> None:
        self._files.close()


def _fits(pairs: EncodedPairs, max_pieces: int) -> np.ndarray:
    """The end piece, which the lengths include, does not count towards the limit."""
    return np.asarray(pairs.lengths.max(axis=1, initial=0) - 1 <= max_pieces)


class WordEncoder:
    """Encodes normalised pairs word by word.

    No piece spans two words, and looking up a word's ids is much faster than encoding it.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._sources, self._targets = _Words(vocabulary, False), _Words(vocabulary, True)
        self._special = vocabulary.special

    def encode(self, pairs: Sequence[TrainingPair]) -> EncodedPairs:
        source_word, target_word = self._sources.__getitem__, self._targets.__getitem__
        sentences, kind = [], self._sources.id_type
        for _, _, source, target in pairs:
            sentences.append(b"".join(map(source_word, source.split(" "))))
            sentences.append(b"".join(map(target_word, target.split(" "))))
        lengths = np.fromiter(map(len, sentences), np.int64) // kind.itemsize
        return EncodedPairs.ended(np.frombuffer(b"".join(sentences), kind), lengths, self._special)


class _Words(dict[str, bytes]):
    """Holds the ids of words, and encodes a word when it is first asked for."""

    def __init__(self, vocabulary: Vocabulary, as_target: bool) -> None:
        self._vocabulary, self._as_target = vocabulary, as_target
        self.id_type = id_type(len(vocabulary))

    def __missing__(self, word: str) -> bytes:
        [ids] = self._vocabulary.encode_as_is([word], self._as_target)
        found = np.array(ids, self.id_type).tobytes()
        if len(self) < _REMEMBERED_WORDS and len(word) <= _LONGEST_REMEMBERED:
            self[word] = found
        return found


class _ExampleSpool:
    """Encodes examples, and keeps them on disk until all that comes before them is written."""

    def __init__(self, folder: Path) -> None:
        self._ids = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lengths: list[bytes] = []
        self._origins: list[bytes] = []

    def add(self, examples: Sequence[Example], framing: Framing, max_pieces: int) -> None:
        vocabulary = framing.vocabulary
        sources = vocabulary.encode_as_is([each.source for each in examples])
        targets = vocabulary.encode_as_is([each.target for each in examples], as_target=True)
        pairs = list(zip(sources, targets, strict=True))
        encoded = EncodedPairs.of(pairs, len(vocabulary), vocabulary.special).framed(framing)
        origins = np.array([(each.pair, each.kind) for each in examples], EXAMPLE_TYPE)
        fits = _fits(encoded, max_pieces)
        encoded = encoded.only(fits)
        self._ids.write(encoded.ids.tobytes())
        self._lengths.append(encoded.lengths.tobytes())
        self._origins.append(origins[fits].tobytes())

    def append_to(self, ids: BinaryIO, lengths: BinaryIO, origins: BinaryIO) -> None:
        self._ids.seek(0)
        shutil.copyfileobj(self._ids, ids)
        lengths.writelines(self._lengths)
        origins.writelines(self._origins)

    def close(self) -> None:
        self._ids.close()
