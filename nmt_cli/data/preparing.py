"""From corpora to a folder of prepared data."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np

from nmt_cli.callbacks import SILENT, Reporter, WithoutRepeats
from nmt_cli.data.adapting import adapt_vocabulary, prompt_pieces
from nmt_cli.data.cleaning import Cleaner
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.dataset import DATA_FORMAT, DROPPED_FILE, Dataset, text_files
from nmt_cli.data.encoding import PairWriter, random_part
from nmt_cli.data.matching import Serving, language_pairs
from nmt_cli.data.splits import Splits, read_held_out, set_aside
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import check_replaceable, digest, digests_of, new_folder
from nmt_cli.text.lines import write_lines
from nmt_cli.vocabulary.directions import Direction
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import learn_vocabulary, suitable_size

_SAMPLE_PAIRS, _SAMPLE_CHARACTERS = 1_000_000, 200_000_000  # that the vocabulary is learnt from
_ALPHABET_SAMPLE = 50_000  # pairs


@dataclass(frozen=True)
class DataRequest:
    directions: tuple[Direction, ...]  # with the prompts that the model will be asked by
    train: tuple[Serving, ...]
    valid: Serving = field(default_factory=dict)
    test: Serving = field(default_factory=dict)
    vocab_size: int | None = None
    vocabulary: Vocabulary | None = None  # to use instead of learning one
    keep: tuple[str, ...] = ()
    vocab_from: Path | None = None  # where `vocabulary` was read
    holds_out_both_sides: bool = False  # A pair that has a held-out reference is dropped too.

    def corpora(self) -> list[Corpus]:
        return [
            each for serving in (*self.train, self.valid, self.test) for each in serving.values()
        ]

    def files(self) -> list[Path]:
        texts = [file for corpus in self.corpora() for file in corpus.files]
        return [*texts, *filter(None, [self.vocab_from])]

    def identity(self) -> dict[str, Any]:
        """All that decides the result, by option, so that the same request is not done twice."""

        def content(*servings: Serving) -> list[str]:
            # A pipe cannot be read twice, so it never counts as the same.
            return [
                f"{corpus.encoding} {digest(file) if file.is_file() else os.urandom(8).hex()}"
                + (f" {corpus.languages} for {languages}" if len(self.directions) > 1 else "")
                for serving in servings
                for languages, corpus in serving.items()
                for file in corpus.files
            ]

        columns = next((corpus.columns for corpus in self.corpora() if corpus.columns), None)
        return {
            "--languages": ",".join(str(each.languages) for each in self.directions),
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
            ExitStack() as cleaners,
        ):
            # A corpus that serves a direction and its reverse would say everything twice.
            all_splits = _clean(request, folder, log, cleaners, WithoutRepeats(reporter))
            vocabulary = _vocabulary(request, all_splits, threads or os.cpu_count() or 1, reporter)
            summary = _write(folder, request, all_splits, vocabulary, reporter)
        digests = digests_of(folder)
        del digests[DROPPED_FILE]  # a report, which the user may edit or delete
        entries = [asdict(direction) for direction in request.directions]
        header = entries[0] if len(entries) == 1 else {"directions": entries}
        header |= {"summary": summary, "vocabulary": asdict(vocabulary.record)}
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


def _clean(
    request: DataRequest, folder: Path, log: IO[str], cleaners: ExitStack, reporter: Reporter
) -> list[Splits]:
    """Reads the corpora of each direction, and decides which of their pairs it trains on."""
    all_splits = []
    for direction in request.directions:
        languages = direction.languages
        corpora = {n: each[languages] for n, each in enumerate(request.train) if languages in each}
        cleaner = cleaners.enter_context(closing(Cleaner(corpora, request.keep, folder, log)))
        valid = read_held_out(request.valid.get(languages), reporter)
        test = read_held_out(request.test.get(languages), reporter)
        all_splits.append(Splits(direction, cleaner, valid, test))
    for splits in all_splits:
        splits.cleaner.fill(reporter)
    set_aside(all_splits, request.holds_out_both_sides)
    for splits in all_splits:
        _require_pairs(int(splits.training.sum()), splits, request)
    return all_splits


def _vocabulary(
    request: DataRequest, all_splits: list[Splits], threads: int, reporter: Reporter
) -> Vocabulary:
    if request.vocabulary:
        pairs = chain.from_iterable(each.cleaner.pairs(each.training) for each in all_splits)
        return adapt_vocabulary(request.vocabulary, pairs, request.directions, reporter)
    # A direction has the same text as its reverse, which must not count twice.
    distinct = language_pairs([direction.languages for direction in request.directions])
    texts = [splits for splits in all_splits if splits.direction.languages in distinct]
    return _learn(texts, request.vocab_size, prompt_pieces(request.directions), threads, reporter)


def _learn(
    texts: list[Splits], size: int | None, tags: list[str], threads: int, reporter: Reporter
) -> Vocabulary:
    def sample(most_pairs: int, most_characters: int) -> Iterator[str]:
        """Gives each pair of languages an equal share, so that a large one crowds out no other."""
        for splits in texts:
            pairs, characters = int(splits.training.sum()), max(1, splits.cleaner.characters)
            count = min(most_pairs, most_characters * pairs // characters) // len(texts)
            for pair in splits.cleaner.pairs(random_part(splits.training, count)):
                yield pair.source
                yield pair.target

    alphabet = set(chain.from_iterable(sample(_ALPHABET_SAMPLE, _SAMPLE_CHARACTERS)))
    size = size or suitable_size(len(alphabet), sum(each.cleaner.characters for each in texts))
    reporter.note(f"Learning a vocabulary of {size:,} pieces.")
    sentences = sample(_SAMPLE_PAIRS, _SAMPLE_CHARACTERS)
    vocabulary = learn_vocabulary(sentences, size, threads, len(alphabet))
    if len(vocabulary) < size:
        reporter.note(f"The corpus is small, so the vocabulary shrank to {len(vocabulary):,}.")
    return vocabulary.with_tags(tags)


def _write(
    folder: Path,
    request: DataRequest,
    all_splits: list[Splits],
    vocabulary: Vocabulary,
    reporter: Reporter,
) -> dict[str, Any]:
    """Writes all but the header, and returns the summary."""
    vocabulary.save(folder)
    has_several, summaries = len(all_splits) > 1, {}
    total = sum(int(splits.training.sum()) for splits in all_splits)
    with closing(PairWriter(folder, len(request.train), total, reporter)) as writer:
        for splits in all_splits:
            languages, cleaner = splits.direction.languages, splits.cleaner
            for split, sides in (("valid", splits.valid), ("test", splits.test)):
                for name, lines in zip(
                    text_files(split, languages, has_several), sides, strict=True
                ):
                    if lines:
                        write_lines(folder / name, lines)
            framing = Framing(vocabulary, splits.direction.prompt)
            written = writer.add(cleaner, splits.training, framing)
            _require_pairs(written["train"], splits, request)
            summaries[str(languages)] = {
                "read": cleaner.read,
                "kept": cleaner.read - sum(cleaner.dropped.values()),
                "dropped": cleaner.dropped,
                **written,
                "valid": len(splits.valid.sources),
                "test": len(splits.test.sources),
            }
        writer.append_examples()
    summary = _sum_of(list(summaries.values())) | {"vocab_size": len(vocabulary)}
    return summary | {"directions": summaries} if has_several else summary


def _sum_of(counts: Sequence[Any]) -> Any:
    """Adds up numbers, or lists or dicts of them."""
    if isinstance(counts[0], dict):
        return {key: _sum_of([each[key] for each in counts]) for key in counts[0]}
    return np.sum(counts, axis=0).tolist()


def _require_pairs(count: int, splits: Splits, request: DataRequest) -> None:
    cleaner = splits.cleaner
    where = f" in {splits.direction.languages}" if len(request.directions) > 1 else ""
    if not cleaner.read:
        names = " and ".join(corpus.name for corpus in cleaner.corpora.values())
        verb = "holds" if len(cleaner.corpora) == 1 else "hold"
        raise NmtError(f"Nothing to train on{where}: {names} {verb} no sentence pairs.")
    if not count:
        fates = [f"{cleaner.read:,} read"]
        fates += [f"{n:,} dropped as {reason}" for reason, n in cleaner.dropped.items() if n]
        if held_out := cleaner.read - sum(cleaner.dropped.values()):
            fates.append(f"{held_out:,} held out for validation")
        raise NmtError(
            f"No pairs are left to train on{where}: {', '.join(fates)}.\n"
            "Give more text, or switch a filter off with --keep REASON."
        )
