"""The work of /translate_file: from an uploaded file to its translation."""

import io
import re
import zipfile
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from nmt_cli.documents.choice import FORMATS, document_class, format_of, read_document
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.xml import local_name, parse_xml_file
from nmt_cli.errors import NmtError
from nmt_cli.server.detection import Detection, detect, without_spans
from nmt_cli.server.requests import Upload
from nmt_cli.server.routing import AUTO, Router
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import Languages
from nmt_cli.translation.documents import translate_document
from nmt_cli.translation.scheduling import Schedule
from nmt_cli.translation.summary import Review
from nmt_cli.translation.translator import Translator, scheduled_by

EXTENSIONS = sorted([".xml", *chain.from_iterable(FORMATS.values())])
_LINE_END = re.compile(r"\r\n|\r|\n")
_MAX_WARNINGS = 100
_LINES_AT_ONCE = 2_000  # This bounds the memory that the sentences of a text file take.


class TranslatedFile(NamedTuple):
    name: str
    content: bytes
    warnings: list[str]


@dataclass(frozen=True)
class FileRequest:
    router: Router
    upload: Upload
    source: str
    target: str

    def answer(self, schedule: Schedule) -> TranslatedFile:
        # Some clients send the file's whole path, with either kind of slash.
        name = PureWindowsPath(self.upload.name)
        file = InputFile(name.name, self.upload.content)
        format = _format_of(file)
        detection = self._detection(file, format)
        translator = self.router.translator_for(detection.language, self.target)
        _check_named_languages(file, format, translator.languages)
        content, reviews = self._translate(scheduled_by(translator, schedule), file, format)

        warnings = list(detection.warnings)
        warnings += [f"{place}: {warning}" for place, warning in reviews[:_MAX_WARNINGS]]
        if len(reviews) > _MAX_WARNINGS:
            warnings.append(f"{len(reviews) - _MAX_WARNINGS:,} more places have a warning")
        # A template that is filled in is a catalogue.
        suffix = ".po" if name.suffix.lower() == ".pot" else name.suffix
        new_name = f"{name.stem}.{translator.languages.target}{suffix}"
        return TranslatedFile(new_name, content, warnings)

    def _detection(self, file: InputFile, format: str) -> Detection:
        sources = self.router.sources_for(self.source, self.target)
        if self.source != AUTO or len(sources) == 1:
            return Detection(sources[0], 0)
        if format == "text":
            return detect(file.text(), sources)
        named, _ = document_class(format).named_languages(file)
        if named and (source := closest_code(named, sources)):
            return Detection(source, 100)
        languages = self.router.translator_for(sources[0], self.target).languages
        units = read_document(file, format, languages).units
        return detect(without_spans(unit.segment for unit in units), sources)

    def _translate(
        self, translator: Translator, file: InputFile, format: str
    ) -> tuple[bytes, list[Review]]:
        options = self.router.options_for(translator.languages)
        if format != "text":
            document = read_document(file, format, translator.languages)
            content, summary = translate_document(translator, document, format, options)
            return content, summary.to_review
        text = file.text()
        lines, line_ends = _LINE_END.split(text), [*_LINE_END.findall(text), ""]
        translations, reviews = [], []
        for start in range(0, len(lines), _LINES_AT_ONCE):
            window = lines[start : start + _LINES_AT_ONCE]
            for found in translator.translate_in_detail(window, lines_before=start, **options):
                translations.append(found.text)
                if found.warning:
                    reviews.append(Review(f"line {len(translations):,}", found.warning))
        ended = (line + end for line, end in zip(translations, line_ends, strict=True))
        return file.encode("".join(ended)), reviews


def unpacked_size(upload: Upload) -> int:
    """A Word file is an archive, and takes memory by the size that it states for its parts."""
    try:
        with zipfile.ZipFile(io.BytesIO(upload.content)) as archive:
            parts = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, ValueError, RuntimeError):  # It is no archive, or a damaged one.
        parts = 0
    return max(parts, len(upload.content))


def _format_of(file: InputFile) -> str:
    """Unlike the command, the server takes no unknown file for plain text."""
    path = Path(file.name)
    extension = path.suffix.lower()
    root = local_name(parse_xml_file(file)) if extension == ".xml" else ""
    format = format_of(path, root)
    if extension not in EXTENSIONS:
        raise NmtError(f"{file.name}: this format is not supported, only {' '.join(EXTENSIONS)}")
    if extension == ".xml" and format == "text":
        raise NmtError(f"{file.name}: this format is not supported. XML must be Android or XLIFF")
    return format


def _check_named_languages(file: InputFile, format: str, languages: Languages) -> None:
    if format == "text":
        return
    named = document_class(format).named_languages(file)
    for side, own, asked in zip(Languages._fields, named, languages, strict=True):
        if own and not closest_code(own, [asked]):
            raise NmtError(
                f"{file.name} names {own} as its {side} language, not {asked}. "
                "Choose that language, or correct the file"
            )
