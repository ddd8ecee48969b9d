"""The cues of an SRT or a WebVTT file, and where the lines of their text stand."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from nmt_cli.documents.input_file import InputFile

_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,3})?"
_TIMES = re.compile(rf"[ \t]*({_TIME})[ \t]*-->[ \t]*({_TIME})(?:[ \t].*)?")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_NO_TIMES = "a cue needs its times here, as in 00:00:01{0}000 --> 00:00:03{0}500."


class Line(NamedTuple):
    number: int
    start: int  # It counts the characters of the file before the line.
    text: str


@dataclass(eq=False)
class Cue:
    place: str
    starts_at: float  # Times are in seconds.
    ends_at: float
    lines: list[Line] = field(default_factory=list)


def srt_cues(file: InputFile, text: str) -> list[Cue]:
    """Reads what players read: numbers may be missing, and blank lines missing or astray."""
    cues: list[Cue] = []
    lines = [line for line in _lines(text) if line.text.strip()]
    for index, line in enumerate(lines):
        before = lines[index - 1] if index else Line(-1, 0, "")
        after = lines[index + 1].text if index + 1 < len(lines) else ""
        is_number = line.text.strip().isdecimal()
        if times := _TIMES.fullmatch(line.text):
            name = before.text.strip() if before.text.strip().isdecimal() else ""
            cues.append(_cue(name, line, times))
        elif is_number and _TIMES.fullmatch(after):
            continue
        elif is_number and line.number > before.number + 1:
            raise file.error(line.number + 1, _NO_TIMES.format(","))
        elif not cues or re.match(r"\s*\d+:\d.*->", line.text):
            raise file.error(line.number, _NO_TIMES.format(","))
        else:
            cues[-1].lines.append(line)
    return cues


def vtt_cues(file: InputFile, text: str) -> list[Cue]:
    """A block without times is the header, a note, a style or a region."""
    if not re.match(r"WEBVTT(?:\s|\Z)", text):
        raise file.error(1, "a WebVTT file starts with WEBVTT. If this is SRT, give --format srt.")
    cues: list[Cue] = []
    for block in _blocks(text):
        if re.match(r"NOTE(?:\s|\Z)", block[0].text):
            continue
        cue = None
        for index, line in enumerate(block):
            if times := _TIMES.fullmatch(line.text):
                is_named = index == 1 and cue is None and block[0].number > 1
                cue = _cue(block[0].text.strip() if is_named else "", line, times)
                cues.append(cue)
            elif cue and "-->" not in line.text:
                cue.lines.append(line)
            elif "-->" in line.text or re.match(r"\d+:\d.*->", line.text):
                raise file.error(line.number, _NO_TIMES.format("."))
    return cues


def _cue(name: str, line: Line, times: re.Match[str]) -> Cue:
    place = f"cue {name}" if name else f"line {line.number}"
    return Cue(place, _seconds(times[1]), _seconds(times[2]))


def _seconds(time: str) -> float:
    seconds = 0.0
    for number in time.replace(",", ".").split(":"):
        seconds = 60 * seconds + float(number)
    return seconds


def _lines(text: str) -> Iterator[Line]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        yield Line(number, line.start(), line[1])


def _blocks(text: str) -> Iterator[list[Line]]:
    """Only an empty line ends a block. Automatic captions start their text with a blank one."""
    block: list[Line] = []
    for line in _lines(text):
        if line.text.strip():
            block.append(line)
        elif block and not line.text:
            yield block
            block = []
    if block:
        yield block
