"""WMT's test sets: .sgm holds one side, and .xml the source, its references and outputs.

IWSLT and NIST write what .sgm holds as XML, under the root element <mteval>.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.documents.opening import format_suffix, open_bytes
from nmt_cli.documents.xml import Element, stream_elements
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import best_sides
from nmt_cli.text.languages import standard_code
from nmt_cli.text.lines import is_blank, one_line, read_lines

_SGM_SUFFIXES = (".sgm", ".sgml")
_SEGMENT_EDGE = re.compile(r"(<seg\b[^<>]*>|</seg\s*>)", re.IGNORECASE)
_ROOT_BYTES = 4096  # The root element of an XML file starts within these.


class WmtVersion(NamedTuple):
    """A document as its author, one translator or one system wrote it."""

    name: str
    language: str
    segments: dict[str, str]  # by their ids
    lines: dict[str, int]


def is_wmt(path: Path) -> bool:
    """Whether the file is a WMT test set, and not plain text with a sentence on each line."""
    return is_wmt_side(path) or b"<dataset" in xml_opening(path)


def is_wmt_side(path: Path) -> bool:
    """Whether the file holds the segments of one side, as .sgm and <mteval> do."""
    return format_suffix(path) in _SGM_SUFFIXES or b"<mteval" in xml_opening(path)


def wmt_side_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    if format_suffix(path) in _SGM_SUFFIXES:
        return sgm_lines(path, encoding)
    return (_text_of(segment).strip() for segment in stream_elements(path, "seg"))


def xml_opening(path: Path) -> bytes:
    """The first bytes of a file that is named .xml, which may yet hold plain lines."""
    if format_suffix(path) != ".xml" or not path.is_file():
        return b""
    with open_bytes(path) as file:
        return file.read(_ROOT_BYTES)


def read_wmt(reading: Reading) -> Iterator[SentencePair]:
    """A .xml file as a corpus: each source segment, with the first reference that translates it."""
    others: dict[str, None] = {}
    has_pairs = False
    for document in wmt_documents(reading.path):
        for source in wmt_versions(document, "src"):
            pairs: dict[str, SentencePair] = {}
            for reference in wmt_versions(document, "ref"):
                choices = best_sides([source.language, reference.language], reading.languages)
                if choices:
                    pairs = _pairs(source, reference, *choices[0]) | pairs
                else:
                    others[f"{source.language}-{reference.language}"] = None
            has_pairs |= bool(pairs)
            yield from (pairs[each] for each in source.segments if each in pairs)
    if not has_pairs:
        found = f" Its languages are {', '.join(others)}." if others else ""
        raise NmtError(f"{reading.path} has no references for {reading.languages}.{found}")


def _pairs(
    source: WmtVersion, reference: WmtVersion, first: int, second: int
) -> dict[str, SentencePair]:
    pairs = {}
    for segment_id, original in source.segments.items():
        texts = original, reference.segments.get(segment_id, "")
        if not is_blank(texts[1]):
            pairs[segment_id] = SentencePair(source.lines[segment_id], texts[first], texts[second])
    return pairs


def wmt_outputs(
    path: Path, encoding: str = "utf-8", language: str | None = None
) -> dict[str, list[str]]:
    """The lines of each system in the file, by the system's name. A .sgm file's name is ""."""
    return _texts(path, "hyp", encoding, language)


def wmt_references(
    path: Path, encoding: str = "utf-8", language: str | None = None
) -> dict[str, list[str]]:
    """The lines of each reference, by its translator. What one did not translate is blank."""
    return _texts(path, "ref", encoding, language)


def _texts(path: Path, role: str, encoding: str, language: str | None) -> dict[str, list[str]]:
    if is_wmt_side(path):
        return {"": list(wmt_side_lines(path, encoding))}
    texts: dict[str, list[str]] = {}
    languages, count = set(), 0
    for document in wmt_documents(path):
        versions = wmt_versions(document, role)
        # A file of outputs may leave the source out.
        models = wmt_versions(document, "src") or versions
        ids = list(models[0].segments) if models else []
        for version in versions:
            if language and standard_code(version.language or language) != standard_code(language):
                continue
            languages.add(version.language)
            lines = texts.setdefault(version.name, [])
            lines[count:] = []
            lines += [""] * (count - len(lines))
            lines += [version.segments.get(each, "") for each in ids]
        count += len(ids)
    if not texts:
        raise NmtError(f"{path} has no <{role}> text{f' in {language}' if language else ''}.")
    if len(languages) > 1:
        raise NmtError(f"{path} holds {', '.join(sorted(languages))}. Choose a language with -l.")
    return {name: lines + [""] * (count - len(lines)) for name, lines in texts.items()}


def wmt_documents(path: Path) -> Iterator[Element]:
    """The documents of a .xml file, without the test suites, which WMT does not score."""
    return (each for each in stream_elements(path, "doc") if "testsuite" not in each.attrib)


def wmt_versions(document: Element, role: str) -> list[WmtVersion]:
    """`role` is src, ref or hyp."""
    versions = []
    for element in document.iterfind(role):
        name = element.get("translator") or element.get("system", "")
        version = WmtVersion(name, element.get("lang") or element.get("language", ""), {}, {})
        for number, segment in enumerate(element.iter("seg"), start=1):
            segment_id = segment.get("id", str(number))
            if segment_id in version.segments:  # Some sets count anew in each paragraph.
                segment_id = f"{segment_id} at {number}"
            version.segments[segment_id] = _text_of(segment)
            version.lines[segment_id] = segment.sourceline
        versions.append(version)
    return versions


def _text_of(segment: Element) -> str:
    return one_line("".join(segment.itertext()))


def sgm_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The text of each <seg>, as it is written. A bare & or < is text, so this is not XML."""
    parts: list[str] | None = None  # of the segment that is open
    has_segments = False
    for number, line in enumerate(read_lines(path, encoding), start=1):
        for index, piece in enumerate(_SEGMENT_EDGE.split(line)):
            is_edge = index % 2 == 1
            if not is_edge:
                if parts is not None:
                    parts.append(piece)
            elif parts is None and not piece.startswith("</"):
                parts = []
            elif parts is not None and piece.startswith("</"):
                yield " ".join(parts).strip()
                parts, has_segments = None, True
            else:
                raise NmtError(f"{path}, line {number:,}: <seg> and </seg> do not pair up.")
    if parts is not None:
        raise NmtError(f"{path} ends inside a <seg>. Download it again.")
    if not has_segments:
        raise NmtError(f"{path} has no <seg>. If it is plain text, take .sgm off its name.")
