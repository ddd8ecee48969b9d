"""From cleaned pairs to the files of piece ids, with the lessons behind the plain pairs."""

import random
import shutil
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from nmt_cli.data.cleaning import Cleaner, TrainingPair
from nmt_cli.data.dataset import (
    IDS_FILE,
    LENGTHS_FILE,
    LESSON_TYPE,
    LESSONS_FILE,
    EncodedPairs,
    id_type,
)
from nmt_cli.data.span_examples import Lexicon, with_tokens_for_own_spans
from nmt_cli.reporter import Reporter
from nmt_cli.text.placeholder_tokens import spaces_last
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary

_CHUNK = 10_000  # pairs encoded at once
_REMEMBERED_WORDS, _LONGEST_REMEMBERED = 500_000, 32  # on each side; common words come early
_INVENTED_LESSONS = 100_000
_LEXICON_PAIRS = 30_000


def random_part(mask: np.ndarray, count: int) -> np.ndarray:
    """A mask of about `count` of the pairs in `mask`."""
    return mask & (np.random.default_rng(0).random(len(mask), np.float32) < count / mask.sum())


def write_pairs(
    folder: Path,
    cleaner: Cleaner,
    training: np.ndarray,
    framing: Framing,
    reporter: Reporter,
) -> dict[str, Any]:
    """Drops the pairs with too many pieces, and returns the summary's figures for the rest."""
    teacher, encoder = _Teacher(cleaner, training, framing), WordEncoder(framing.vocabulary)
    pairs = cleaner.pairs(training)
    sizes, tokens = np.zeros(cleaner.corpus_count, np.int64), np.zeros(2, np.int64)
    done, total, lesson_lengths = 0, int(training.sum()), []
    with (
        (folder / IDS_FILE).open("wb") as ids,
        (folder / LENGTHS_FILE).open("wb") as lengths,
        (folder / LESSONS_FILE).open("wb") as origins,
        tempfile.TemporaryFile(dir=folder) as lesson_ids,
    ):
        while chunk := list(islice(pairs, _CHUNK)):
            encoded = encoder.encode(chunk).framed(framing)
            fits = encoded.lengths.max(axis=1) <= cleaner.max_pieces + 1
            for index in np.flatnonzero(~fits):
                cleaner.drop(chunk[index], "too_long")
            kept, encoded = [chunk[index] for index in np.flatnonzero(fits)], encoded.only(fits)
            lessons, their_origins = teacher.lessons_from(kept, first=int(sizes.sum()))
            ids.write(encoded.ids.tobytes())
            lengths.write(encoded.lengths.tobytes())
            lesson_ids.write(lessons.ids.tobytes())
            lesson_lengths.append(lessons.lengths.tobytes())
            origins.write(their_origins.tobytes())
            sizes += np.bincount(np.array([p.corpus for p in kept], int), minlength=len(sizes))
            tokens += encoded.lengths.sum(axis=0, dtype=np.int64)
            done += len(chunk)
            reporter.progress("Encoding", done, total)
        lesson_ids.seek(0)
        shutil.copyfileobj(lesson_ids, ids)
        lengths.writelines(lesson_lengths)
    counts = {"source_tokens": int(tokens[0]), "target_tokens": int(tokens[1])}
    return {"train": int(sizes.sum()), "corpus_sizes": sizes.tolist(), **counts}


class WordEncoder:
    """Encodes normalised pairs. No piece spans two words, and looking up a word's ids takes a
    fraction of the time of encoding it."""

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
    def __init__(self, vocabulary: Vocabulary, as_target: bool) -> None:
        self._vocabulary, self._as_target = vocabulary, as_target
        self.id_type = id_type(len(vocabulary))

    def __missing__(self, word: str) -> bytes:
        [ids] = self._vocabulary.encode_as_is([word], self._as_target)
        found = np.array(ids, self.id_type).tobytes()
        if len(self) < _REMEMBERED_WORDS and len(word) <= _LONGEST_REMEMBERED:
            self[word] = found
        return found


def _encode(pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary) -> EncodedPairs:
    sources = vocabulary.encode_as_is([source for source, _ in pairs])
    targets = vocabulary.encode_as_is([target for _, target in pairs], as_target=True)
    return EncodedPairs.of(
        list(zip(sources, targets, strict=True)), len(vocabulary), vocabulary.special
    )


class _Teacher:
    def __init__(self, cleaner: Cleaner, training: np.ndarray, framing: Framing) -> None:
        self.framing, self.vocabulary = framing, framing.vocabulary
        self.max_pieces = cleaner.max_pieces
        self.lexicon = Lexicon(
            [p[2:] for p in cleaner.pairs(random_part(training, _LEXICON_PAIRS))]
        )
        self.chance, self.rng = _INVENTED_LESSONS / training.sum(), random.Random(0)

    def lessons_from(
        self, pairs: list[TrainingPair], first: int
    ) -> tuple[EncodedPairs, np.ndarray]:
        """The lessons, and for each the number of its pair and whether its spans are invented."""
        texts, origins, rng = [], [], self.rng
        for number, (_, _, source, target) in enumerate(
            pairs if self.vocabulary.placeholder_tokens else (), first
        ):
            lesson = own = with_tokens_for_own_spans(source, target, rng)
            if not own and rng.random() < self.chance:
                lesson = self.lexicon.invent_spans(source, target, rng)
            if lesson:
                texts.append((spaces_last(lesson[0]), spaces_last(lesson[1])))
                origins.append((number, not own))
        encoded = _encode(texts, self.vocabulary).framed(self.framing)
        fits = encoded.lengths.max(axis=1, initial=0) <= self.max_pieces + 1
        return encoded.only(fits), np.array(origins, LESSON_TYPE)[fits]
