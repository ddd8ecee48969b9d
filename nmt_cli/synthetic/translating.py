"""Translates a job's sentences a part at a time, until they or the time run out."""

import os
import threading
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from nmt_cli.callbacks import Reporter
from nmt_cli.errors import DamagedError, StoppedError
from nmt_cli.storage import writing
from nmt_cli.synthetic.folder import JobProgress, SyntheticFolder
from nmt_cli.synthetic.plan import Job
from nmt_cli.text.lines import normalize, read_lines
from nmt_cli.training.processes import stopping_on_signals

_SMALLEST_PART, _LARGEST_PART = 32, 8192  # sentences
_SECONDS_PER_PART = 3  # as much as a kill can lose, and as long as Ctrl-C must wait


def translate_job(
    folder: SyntheticFolder,
    job: Job,
    translate: Callable[[list[str]], list[str]],
    seconds_allowed: float,
    reporter: Reporter,
) -> None:
    """Goes on from what is saved. One part is translated however little time there is."""
    progress = folder.progress(job)
    text_file, translation_file = (folder.side(job, language) for language in job.direction)
    _cut_back(text_file, progress.text_bytes)
    _cut_back(translation_file, progress.translation_bytes)
    if progress.done:
        reporter.note(f"Going on after {progress.done:,} of {progress.total:,} sentences.")
    sentences = islice(read_lines(folder.sentences(job)), progress.done, None)
    stop = threading.Event()
    with stopping_on_signals(stop):
        while not progress.is_over:
            share_done = max(progress.done / progress.total, progress.seconds / seconds_allowed)
            reporter.progress("Translating", share_done, 1, f"{progress.done:,} sentences")
            part = list(islice(sentences, _part_size(progress, seconds_allowed)))
            if not part:
                raise _cut_short(folder.sentences(job))
            began = time.monotonic()
            progress.translation_bytes = _append(translation_file, translate(part))
            progress.text_bytes = _append(text_file, part)
            progress.done += len(part)
            progress.seconds += time.monotonic() - began
            is_out_of_time = progress.seconds >= seconds_allowed
            progress.is_over = progress.done >= progress.total or is_out_of_time
            folder.save_progress(job, progress)
            if stop.is_set():
                raise StoppedError(
                    f"Stopped and saved after {progress.done:,} sentences. "
                    "Run the same command to go on."
                )
    reporter.progress("Translating", 1, 1)


def _part_size(progress: JobProgress, seconds_allowed: float) -> int:
    if not progress.seconds:
        return _SMALLEST_PART
    seconds = min(_SECONDS_PER_PART, seconds_allowed - progress.seconds)
    in_time = int(seconds * progress.done / progress.seconds)
    return max(_SMALLEST_PART, min(in_time, _LARGEST_PART))


def _cut_back(side: Path, size: int) -> None:
    with writing(side), side.open("ab") as file:
        if file.tell() < size:
            raise _cut_short(side)
        file.truncate(size)


def _append(side: Path, lines: list[str]) -> int:
    """Returns the file's new size, once the lines are on the disk."""
    with writing(side), side.open("ab") as file:
        file.writelines(f"{normalize(line)}\n".encode() for line in lines)
        file.flush()
        os.fsync(file.fileno())
        return file.tell()


def _cut_short(path: Path) -> DamagedError:
    return DamagedError(f"{path} is cut short.", "Start anew with --force.")
