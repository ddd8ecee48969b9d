"""From a file or a pipe of lines to their translations. Between two files, stopped work goes on."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import NmtError
from nmt_cli.storage import descriptor_of
from nmt_cli.text.lines import STANDARD_STREAM, name_of, new_text_file, read_lines
from nmt_cli.text.windows import file_windows, parts_of, pipe_windows, smaller_windows
from nmt_cli.translation import rendering
from nmt_cli.translation.progress import SavedProgress
from nmt_cli.translation.search_settings import hypotheses_per_sentence
from nmt_cli.translation.summary import Review, Summary
from nmt_cli.translation.translator import Translator, core_of

_MAX_WARNINGS = 20


class _Line(NamedTuple):
    """A line of the output, or for an n-best list several."""

    text: str
    warning: str | None
    from_memory: bool | None = None


@dataclass(frozen=True)
class LineJob:
    """One input, translated line for line into one output. "-" is a standard stream."""

    source: Path
    output: Path
    options: Mapping[str, Any] = field(default_factory=dict)
    encoding: str = "utf-8"
    as_json: bool = False


def translate_lines(translator: Translator, job: LineJob, reporter: Reporter = SILENT) -> Summary:
    total, progress = None, None
    if check_streams(job.source, job.output):
        total, text_digest = _survey(job)
        if _is_file_by_name(job.output):
            options = dict(job.options, glossary=dict(job.options.get("glossary") or {}))
            if memory := job.options.get("memory"):
                options["memory"] = memory.digest()
            identity = {"text": text_digest, "options": options, "json": job.as_json}
            identity |= {
                "languages": str(translator.languages),
                "setup": core_of(translator).setup.identity(),
            }
            progress = SavedProgress(job.output, identity)
    try:
        summary = _write(translator, job, total, progress, reporter)
    except KeyboardInterrupt:
        if progress and progress.exists():
            reporter.note("The work so far is saved. Run the same command to go on.")
        raise
    if progress:
        progress.remove()
    return summary


def _write(
    translator: Translator,
    job: LineJob,
    total: int | None,
    progress: SavedProgress | None,
    reporter: Reporter,
) -> Summary:
    summary = Summary(translator.languages, "text")
    with new_text_file(job.output) as file:
        shown = SILENT if file.isatty() else reporter
        if total is None:
            windows = _from_pipe(translator, job, shown)
        else:
            windows = _from_file(translator, job, total, progress, shown)
        for window in windows:
            for line in window:
                if line.from_memory:
                    summary.from_memory += 1
                else:
                    summary.from_model += 1
                if line.warning:
                    place = f"line {summary.segments:,}"
                    summary.to_review.append(Review(place, line.warning))
                    if len(summary.to_review) <= _MAX_WARNINGS:
                        reporter.warn(f"{name_of(job.source)}, {place}: {line.warning}.")
                file.write(line.text + "\n")
            file.flush()
    reporter.progress("Translating", summary.segments, summary.segments)
    if (warnings := len(summary.to_review)) > _MAX_WARNINGS:
        reporter.warn(f"{warnings:,} lines had a warning. --json shows each.")
    return summary


def _from_pipe(translator: Translator, job: LineJob, reporter: Reporter) -> Iterator[list[_Line]]:
    windows = pipe_windows(read_lines(job.source, job.encoding, refuse_cr=True))
    done = 0
    for window in smaller_windows(windows, job.options.get("n_best", 1)):
        yield _translate(translator, job, window, range(done, done + len(window)))
        done += len(window)
        reporter.progress("Translating", done, None)


def _from_file(
    translator: Translator,
    job: LineJob,
    total: int,
    progress: SavedProgress | None,
    reporter: Reporter,
) -> Iterator[list[_Line]]:
    """Translates each window in parts, and saves each part as it is done.

    A line's score can depend on the others in its batch, in the last digits. So the parts are cut
    by their size, never by the clock, and the first record holds that size for a later command.
    """
    options, n_best = job.options, job.options.get("n_best", 1)
    saved = progress.records() if progress else iter(())
    if progress and progress.is_of_another_job():
        reporter.note(
            f"Starting anew: the work saved for {job.output} is of another input, model or options."
        )
    part_size = saved_size = next(saved, None)
    if part_size is None:
        part_size = core_of(translator).setup.characters_per_part(hypotheses_per_sentence(options))
    windows = smaller_windows(file_windows(read_lines(job.source, job.encoding)), n_best)
    done, is_catching_up = 0, saved_size is not None
    for window in windows:
        first, found = done, dict[int, _Line]()
        # A sample depends on its line's number, so sampled lines must stay in a row.
        for part in parts_of(window, part_size, by_length=not options.get("sample")):
            if record := next(saved, None):
                lines = [_Line(*fields) for fields in record]
            else:
                if is_catching_up:
                    reporter.note(f"Going on after {done:,} of {total:,} lines.")
                    is_catching_up = False
                reporter.progress("Translating", done, total)
                texts, numbers = [window[n] for n in part], [first + n for n in part]
                lines = _translate(translator, job, texts, numbers)
                if progress:
                    if saved_size is None:
                        progress.append(saved_size := part_size)
                    progress.append(lines)
            found.update(zip(part, lines, strict=True))
            done += len(part)
        yield [found[index] for index in range(len(window))]


def _translate(
    translator: Translator, job: LineJob, texts: list[str], numbers: Sequence[int]
) -> list[_Line]:
    """`numbers` are the places of the texts in the input, from 0."""
    results = translator.translate_in_detail(texts, lines_before=numbers[0], **job.options)
    lines = []
    for number, result in zip(numbers, results, strict=True):
        text = rendering.as_json(result) if job.as_json else rendering.as_text(result, number + 1)
        lines.append(_Line(text, result.warning, result.from_memory))
    return lines


def _survey(job: LineJob) -> tuple[int, str]:
    """Counts and digests the lines, which finds a bad byte before any work is spent."""
    descriptor = _descriptor(job.source, standard=0)
    start = 0 if descriptor is None else os.lseek(descriptor, 0, os.SEEK_CUR)
    count, checksum = 0, hashlib.sha256()
    for line in read_lines(job.source, job.encoding, refuse_cr=True):
        count += 1
        checksum.update(line.encode(errors="surrogatepass") + b"\n")
    if descriptor is not None:
        os.lseek(descriptor, start, os.SEEK_SET)
    return count, checksum.hexdigest()


def check_streams(source: Path, output: Path) -> bool:
    """Whether the source is a plain file. Refuses to write over it."""
    status = os.fstat(0) if source == STANDARD_STREAM else source.stat()
    is_file = stat.S_ISREG(status.st_mode)
    if is_file and (output == STANDARD_STREAM or output.exists()):
        written = os.fstat(1) if output == STANDARD_STREAM else output.stat()
        if os.path.samestat(status, written):
            raise NmtError(f"{name_of(source)} is also the output. Name another file.")
    return is_file


def _is_file_by_name(output: Path) -> bool:
    return _descriptor(output, standard=1) is None and (output.is_file() or not output.exists())


def _descriptor(path: Path, standard: int) -> int | None:
    return standard if path == STANDARD_STREAM else descriptor_of(path)
