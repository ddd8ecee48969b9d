"""Reads all the user's text into a new folder, so that a fault shows before the long work."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from nmt_cli.callbacks import Reporter
from nmt_cli.data.matching import Serving
from nmt_cli.data.monolingual import write_sentences
from nmt_cli.data.preparing import DataRequest, prepare
from nmt_cli.errors import NmtError
from nmt_cli.storage import new_folder
from nmt_cli.synthetic.folder import SYNTHETIC_FORMAT, JobProgress, SyntheticFolder
from nmt_cli.synthetic.plan import Job, Plan
from nmt_cli.vocabulary.directions import Directions


def collect(plan: Plan, output: Path, threads: int | None, reporter: Reporter) -> None:
    with new_folder(output) as draft:
        folder, data = SyntheticFolder(draft), plan.data
        SYNTHETIC_FORMAT.write(draft, {"request": plan.identity()})
        if data.train:
            real = _reversed(data) if plan.trains_reverse_model else data
            prepare(real, folder.real_data, threads=threads, reporter=reporter)
        held_out = [folder.validation_sets(plan), data.test]
        for job in plan.jobs:
            total = _write_sentences(job, held_out, folder.sentences(job), reporter)
            # The header lists the files that are here now as ours, so the later ones start empty.
            folder.save_progress(job, JobProgress(total))
            for language in job.serves:
                folder.side(job, language).touch()


def _reversed(data: DataRequest) -> DataRequest:
    """A model to fine-tune may lack these directions, so its vocabulary is not used."""
    wanted = [direction.languages.reversed() for direction in data.directions]
    directions = Directions.for_training(wanted)
    return replace(
        data,
        directions=tuple(map(directions.choose, wanted)),
        train=tuple(map(_reversed_serving, data.train)),
        valid=_reversed_serving(data.valid),
        test=_reversed_serving(data.test),
        vocabulary=None,
        vocab_from=None,
        holds_out_both_sides=True,  # The final model starts from this one, and learns its output.
    )


def _reversed_serving(serving: Serving) -> Serving:
    return {
        languages.reversed(): replace(corpus, is_reversed=not corpus.is_reversed)
        for languages, corpus in serving.items()
    }


def _write_sentences(job: Job, held_out: list[Serving], output: Path, reporter: Reporter) -> int:
    """Returns how many there are."""
    language, other = job.direction

    def lines() -> Iterator[str]:
        for text in job.texts:
            yield from text.lines(other, reporter)
        for corpus in job.corpora:
            yield from (pair.source for pair in corpus.pairs())

    counts = write_sentences(lines(), language, _side_in(language, held_out), output, reporter)
    names = [str(text.path) for text in job.texts] + [corpus.name for corpus in job.corpora]
    found = f"{' and '.join(names)}: {counts.describe()}."
    if not counts.kept:
        raise NmtError(f"There is nothing to translate in {found}")
    reporter.note(f"To translate {job.direction}, from {found}")
    return counts.kept


def _side_in(language: str, servings: list[Serving]) -> Iterator[str]:
    for serving in servings:
        for languages, corpus in serving.items():
            if language in languages:
                for pair in corpus.pairs():
                    yield pair.source if language == languages.source else pair.target
