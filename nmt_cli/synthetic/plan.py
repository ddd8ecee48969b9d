"""Which text `--mono` and `--teacher` ask to have translated, and by which model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from nmt_cli.checkpoint.record import MODEL_FORMAT, read_record
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.monolingual import MonolingualText
from nmt_cli.data.preparing import DataRequest
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.storage import digest
from nmt_cli.text.languages import Languages, listed

# Without a reverse model these change no synthetic text, so a mistake in one can be put right.
_OPTIONS_FOR_TRAINING = ("--vocab-size", "--vocab-from", "--keep")


@dataclass(frozen=True)
class Job:
    """The making of one synthetic corpus."""

    kind: Literal["distilled", "back-translated"]
    serves: Languages  # the direction that trains on it
    texts: tuple[MonolingualText, ...]
    corpora: tuple[Corpus, ...]  # whose sources are translated too
    teacher: Path | None  # Without one, the reverse model translates.

    @property
    def name(self) -> str:
        return f"{self.kind}.{self.serves}"

    @property
    def direction(self) -> Languages:
        """That in which the text is translated."""
        return self.serves if self.kind == "distilled" else self.serves.reversed()


@dataclass(frozen=True)
class Plan:
    data: DataRequest  # the real pairs, if there are any, and the held-out sets
    jobs: tuple[Job, ...]
    teacher: Path | None

    @property
    def trains_reverse_model(self) -> bool:
        return any(job.teacher is None for job in self.jobs)

    def texts(self) -> set[MonolingualText]:
        return {text for job in self.jobs for text in job.texts}

    def files(self) -> list[Path]:
        return [*(text.path for text in self.texts()), *filter(None, [self.teacher])]

    def identity(self) -> dict[str, Any]:
        """All that decides the synthetic text, by option."""
        identity = self.data.identity()
        if not self.trains_reverse_model:
            identity = {key: identity[key] for key in identity if key not in _OPTIONS_FOR_TRAINING}
        # A model's header holds the checksums of its weights and its vocabulary.
        teacher = digest(self.teacher / MODEL_FORMAT.header) if self.teacher else None
        return identity | {"--mono": sorted(map(_content, self.texts())), "--teacher": teacher}


def make_plan(data: DataRequest, mono: Sequence[MonolingualText], teacher: Path | None) -> Plan:
    """Refuses what cannot be done, and any text or teacher that would go unused."""
    teacher = find_model(teacher) if teacher else None
    directions = [direction.languages for direction in data.directions]
    jobs = [job for languages in directions for job in _jobs(languages, data, mono, teacher)]
    plan = Plan(data, tuple(jobs), teacher)
    _check_files(plan)
    unused = [text for text in mono if text not in plan.texts()]
    if unused and not teacher:
        raise OptionError(
            f"{unused[0].path} is in a source language, so it needs a --teacher to translate it.\n"
            "Without a teacher, --mono takes text in the target language, to back-translate."
        )
    if teacher:
        _check_teacher(teacher, plan, unused)
    return plan


def _jobs(
    languages: Languages, data: DataRequest, mono: Sequence[MonolingualText], teacher: Path | None
) -> list[Job]:
    sources = tuple(text for text in mono if text.language == languages.source)
    targets = tuple(text for text in mono if text.language == languages.target)
    corpora = tuple(serving[languages] for serving in data.train if languages in serving)
    jobs = []
    if (sources or corpora) and _translates(teacher, languages):
        jobs.append(Job("distilled", languages, sources, corpora, teacher))
    if targets and _translates(teacher, languages.reversed()):
        jobs.append(Job("back-translated", languages, targets, (), teacher))
    elif targets and corpora:
        jobs.append(Job("back-translated", languages, targets, (), None))
    return jobs


def _translates(model: Path | None, languages: Languages) -> bool:
    return model is not None and read_record(model)[0].directions.find(languages) is not None


def _check_teacher(teacher: Path, plan: Plan, unused: list[MonolingualText]) -> None:
    abilities = f"The teacher translates {read_record(teacher)[0].directions.describe()}"
    directions = [direction.languages for direction in plan.data.directions]
    if unused:
        text = unused[0]
        needed = [each for each in directions if each.source == text.language]
        needed += [each.reversed() for each in directions if each.target == text.language]
        raise NmtError(f"{abilities}, but {text.path} needs one for {needed[0]}.")
    if not any(job.teacher for job in plan.jobs):
        raise NmtError(f"{abilities}, which is of no use for {listed(directions)} with this text.")
    served = {job.serves for job in plan.jobs}
    if not plan.data.train and (unserved := [each for each in directions if each not in served]):
        raise NmtError(f"{abilities}, and with this text that makes no pairs for {unserved[0]}.")


def _check_files(plan: Plan) -> None:
    data = plan.data
    read_again = [file for corpus in data.corpora() for file in corpus.files]
    if len(data.directions) > 1:
        read_again += [text.path for text in plan.texts()]
    if pipes := [file for file in read_again if not file.is_file()]:
        raise NmtError(
            f"{pipes[0]} is a pipe, but --mono and --teacher read it twice. Save it as a file."
        )
    if data.train and len(data.valid) < len(data.directions) and "overlap" in data.keep:
        raise OptionError(
            "With --mono or --teacher, --keep overlap would train on the validation pairs that "
            "are held out of --train. Give --valid."
        )


def _content(text: MonolingualText) -> str:
    # A pipe cannot be read twice, so it never counts as the same.
    checksum = digest(text.path) if text.path.is_file() else os.urandom(8).hex()
    return f"{text.language} {text.encoding} {checksum}"
