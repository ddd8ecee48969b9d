"""From corpora to a folder of prepared data."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.data.adapting import adapt_vocabulary
from nmt_cli.data.cleaning import Cleaner
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.dataset import DATA_FORMAT, DROPPED_FILE, Dataset
from nmt_cli.data.encoding import random_part, write_pairs
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import check_replaceable, digest, digests_of, new_folder
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import is_blank, one_line, write_lines
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import learn_vocabulary, suitable_size

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 1_000_000, 200_000_000  # that the vocabulary is learnt from
_ALPHABET_SAMPLE = 50_000  # pairs
_PAIRS_PER_HELD_OUT, _MAX_HELD_OUT = 20, 1000  # for validation, when no set is given

SideLines = tuple[list[str], list[str]]


@dataclass(frozen=True)
class DataRequest:
    languages: Languages
    train: tuple[Corpus, ...]
    valid: Corpus | None = None
    test: Corpus | None = None
    vocab_size: int | None = None
    vocabulary: Vocabulary | None = None  # to use instead of learning one
    keep: tuple[str, ...] = ()
    vocab_from: Path | None = None  # where `vocabulary` was read
    prompt: Prompt = NO_PROMPT  # with which the model of `vocabulary` is asked for `languages`

    def corpora(self) -> list[Corpus]:
        return list(filter(None, (*self.train, self.valid, self.test)))

    def files(self) -> list[Path]:
        texts = [file for corpus in self.corpora() for file in corpus.files]
        return [*texts, *filter(None, [self.vocab_from])]

    def identity(self) -> dict[str, Any]:
        """All that decides the result, by option, so that the same request is not done twice."""

        def content(*corpora: Corpus | None) -> list[str]:
            # A pipe cannot be read twice, so it never counts as the same.
            return [
                f"{corpus.encoding} {digest(file) if file.is_file() else os.urandom(8).hex()}"
                for corpus in filter(None, corpora)
                for file in corpus.files
            ]

        columns = next((corpus.columns for corpus in self.corpora() if corpus.columns), None)
        return {
            "--languages": str(self.languages),
            "--train": content(*self.train),
            "--valid": content(self.valid),
            "--test": content(self.test),
            "--vocab-size": self.vocab_size,
            "--vocab-from": self.vocabulary.digest if self.vocabulary else None,
            "--keep": sorted(set(self.keep)),
            # Data from before this option lacks the key, which reads as None too.
            "--columns": str(columns) if columns else None,
        }


def prepare(
    request: DataRequest,
    output: Path,
    force: bool = False,
    threads: int | None = None,
    reporter: Reporter = SILENT,
) -> Dataset:
    identity = request.identity()
    if not force and DATA_FORMAT.is_in(output):
        return _prepared_before(output, identity, reporter)
    check_replaceable(output, force, request.files())
    with new_folder(output, force) as folder:
        with (
            (folder / DROPPED_FILE).open("w", encoding="utf-8", errors="backslashreplace") as log,
            closing(Cleaner(request.train, request.keep, folder, log)) as cleaner,
        ):
            summary, vocabulary = _fill(
                folder, request, cleaner, threads or os.cpu_count() or 1, reporter
            )
        digests = digests_of(folder)
        del digests[DROPPED_FILE]  # a report, which the user may edit or delete
        header: dict[str, Any] = {"languages": request.languages, "summary": summary}
        header["vocabulary"] = asdict(vocabulary.record)
        header["prompt"] = asdict(request.prompt)
        DATA_FORMAT.write(folder, header | {"request": identity, "digests": digests})
    return Dataset(output)


def _prepared_before(folder: Path, identity: dict[str, Any], reporter: Reporter) -> Dataset:
    advice = "Choose another output folder, or delete this one's work with --force."
    try:
        dataset = Dataset(folder)
        dataset.verify()
    except DamagedError as error:
        raise DamagedError(error.fault, advice) from None
    changed = [option for option in identity if dataset.request.get(option) != identity[option]]
    if changed:
        if changed == ["--test"]:
            advice = "To try a model on another test set, use nmt translate and nmt score."
        raise NmtError(f"{folder} was prepared with a different {' and '.join(changed)}.\n{advice}")
    reporter.note(f"{folder} is already prepared from these corpora.")
    return dataset


def _fill(
    folder: Path, request: DataRequest, cleaner: Cleaner, threads: int, reporter: Reporter
) -> tuple[dict[str, Any], Vocabulary]:
    valid, test = (_read_sides(corpus, reporter) for corpus in (request.valid, request.test))
    cleaner.fill(reporter)
    training = cleaner.sift(valid[0] + test[0])
    if not request.valid and training.any():
        count = np.clip(training.sum() // _PAIRS_PER_HELD_OUT, 1, _MAX_HELD_OUT)
        held_out = cleaner.hold_out(training, int(count))
        training &= ~held_out
        pairs = list(cleaner.pairs(held_out))
        valid = [pair.source for pair in pairs], [pair.target for pair in pairs]
    _require_pairs(int(training.sum()), cleaner)
    for split, sides in (("valid", valid), ("test", test)):
        for language, lines in zip(request.languages, sides, strict=True):
            if lines:
                write_lines(folder / f"{split}.{language}", lines)

    if request.vocabulary:
        vocabulary = adapt_vocabulary(
            request.vocabulary, cleaner.pairs(training), request.languages, request.prompt, reporter
        )
    else:
        vocabulary = _learn(cleaner, training, request.vocab_size, threads, reporter)
    vocabulary.save(folder)
    written = write_pairs(folder, cleaner, training, Framing(vocabulary, request.prompt), reporter)
    _require_pairs(written["train"], cleaner)
    summary = {
        "read": cleaner.read,
        "kept": cleaner.read - sum(cleaner.dropped.values()),
        "dropped": cleaner.dropped,
        **written,
        "valid": len(valid[0]),
        "test": len(test[0]),
        "vocab_size": len(vocabulary),
    }
    return summary, vocabulary


def _read_sides(corpus: Corpus | None, reporter: Reporter) -> SideLines:
    """Validation and test sets are not cleaned, so that scores compare with other people's."""
    pairs = list(corpus.pairs(reporter)) if corpus else []
    if corpus and all(is_blank(pair.source) or is_blank(pair.target) for pair in pairs):
        raise NmtError(f"{corpus.name} holds no sentence pairs.")
    return [one_line(pair.source) for pair in pairs], [one_line(pair.target) for pair in pairs]


def _require_pairs(count: int, cleaner: Cleaner) -> None:
    if not cleaner.read:
        names = " and ".join(corpus.name for corpus in cleaner.corpora)
        verb = "holds" if len(cleaner.corpora) == 1 else "hold"
        raise NmtError(f"Nothing to train on: {names} {verb} no sentence pairs.")
    if not count:
        dropped = [f"{n:,} dropped as {reason}" for reason, n in cleaner.dropped.items() if n]
        if held_out := cleaner.read - sum(cleaner.dropped.values()):
            dropped.append(f"{held_out:,} held out for validation")
        raise NmtError(
            f"No pairs are left to train on: {', '.join([f'{cleaner.read:,} read', *dropped])}.\n"
            "Give more text, or switch a filter off with --keep REASON."
        )


def _learn(
    cleaner: Cleaner, training: np.ndarray, size: int | None, threads: int, reporter: Reporter
) -> Vocabulary:
    def sample(count: int) -> Iterator[str]:
        for pair in cleaner.pairs(random_part(training, count)):
            yield pair.source
            yield pair.target

    alphabet = set(chain.from_iterable(sample(_ALPHABET_SAMPLE)))
    size = size or suitable_size(len(alphabet), cleaner.characters)
    reporter.note(f"Learning a vocabulary of {size:,} pieces.")
    count = min(
        _SAMPLE_PAIRS, _SAMPLE_CHARACTERS * int(training.sum()) // max(1, cleaner.characters)
    )
    vocabulary = learn_vocabulary(sample(count), size, threads, len(alphabet))
    if len(vocabulary) < size:
        reporter.note(f"The corpus is small, so the vocabulary shrank to {len(vocabulary):,}.")
    return vocabulary
