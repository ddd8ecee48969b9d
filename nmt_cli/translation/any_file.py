"""From a file in any format to its translation: which format, which direction, and the writing."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.documents.choice import FORMATS, document_class, format_of, read_document
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.opening import format_suffix, new_binary_file
from nmt_cli.documents.table.document import parse_columns
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.storage import check_not_among
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import Languages
from nmt_cli.translation.documents import translate_document
from nmt_cli.translation.files import LineJob, check_streams, translate_lines
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.memory_files import memory_files, read_memory
from nmt_cli.translation.options import Options
from nmt_cli.translation.summary import Summary
from nmt_cli.translation.translator import Translator, core_of
from nmt_cli.vocabulary.directions import Directions

_ONLY_FOR_LINES = {"raw": "--raw", "n_best": "--n-best", "align": "--align", "json": "--json"}
_DOUBTS = {
    ".csv": "To translate one column, give --columns.",
    ".tsv": "To translate one column, give --columns.",
    ".xml": "Of XML, only Android's strings and XLIFF are parsed.",
}
# These hold keys or code, and have no parser here. They are not refused, since they are text.
_UNPARSED = ".yml .yaml .toml .ini .properties .strings .xcstrings .resx .ts .ass .ssa .tex .rst"
_DOUBTS |= dict.fromkeys(
    _UNPARSED.split(), "This format is not parsed, so its keys and markup may be translated too."
)


class FileJob:
    """Reads a document at once, since it may name the direction to load a model for."""

    def __init__(
        self,
        source: Path,
        output: Path,
        options: Mapping[str, Any],
        format: str | None = None,
        columns: str | Sequence[str | int] | None = None,
        encoding: str = "utf-8",
        as_json: bool = False,
    ) -> None:
        self._lines = LineJob(source, output, options, encoding, as_json)
        self._columns = None if columns is None else parse_columns(columns)
        self.format = self._choose_format(format)
        self._doubt = None if format else _DOUBTS.get(format_suffix(source))
        check_streams(source, output)
        self._file = None if self.format == "text" else InputFile.read(source, encoding)

    def direction(
        self, directions: Directions, given: Languages | None, usual: Languages | None
    ) -> Languages | None:
        """Returns the direction that the file names, or else the user's."""
        if self._file is None:
            return given
        named = document_class(self.format).named_languages(self._file)
        return direction_for(named, self._file.name, directions, given, usual)

    def run(self, translator: Translator, reporter: Reporter) -> Summary:
        options, output = self._read_options(translator, reporter), self._lines.output
        if self._file is None:
            if self._doubt:
                reporter.warn(f"{self._lines.source} is translated line for line. {self._doubt}")
            return translate_lines(translator, replace(self._lines, options=options), reporter)
        document = read_document(self._file, self.format, translator.languages, self._columns)
        # The output is opened first, so that no work is spent on a file that cannot be written.
        with new_binary_file(output) as file:
            shown = SILENT if file.isatty() else reporter
            content, summary = translate_document(translator, document, self.format, options, shown)
            file.write(content)
        for place, warning in summary.to_review:
            reporter.warn(f"{self._file.name}, {place}: {warning}.")
        return summary

    def _choose_format(self, given: str | None) -> str:
        asked = {**self._lines.options, "json": self._lines.as_json}
        for_lines = [flag for name, flag in _ONLY_FOR_LINES.items() if asked.get(name)]
        if given is not None and given not in FORMATS:
            raise OptionError(f"There is no format {given!r}, only {', '.join(FORMATS)}.")
        if self._columns and given not in (None, "table"):
            raise OptionError(f"--columns is for --format table, not for {given}.")
        if for_lines and not given and not self._columns:
            return "text"
        format = given or format_of(self._lines.source)
        if self._columns:
            if not given and format != "text":
                raise OptionError(f"--columns is for CSV and TSV, but the input is {format}.")
            format = "table"
        if for_lines and format != "text":
            raise OptionError(
                f"{for_lines[0]} works line for line, so it takes only --format text."
            )
        return format

    def _read_options(self, translator: Translator, reporter: Reporter) -> Options:
        """Reads the files that options name. None of them may be the output."""
        options, languages = dict(self._lines.options), translator.languages
        output, encoding = self._lines.output, self._lines.encoding
        check_not_among(output, core_of(translator).setup.files())
        if isinstance(glossary := options.get("glossary"), str | os.PathLike):
            check_not_among(output, [Path(glossary)])
            options["glossary"] = Glossary.read(Path(glossary), languages, encoding, reporter)
        if memory := options.get("memory"):
            check_not_among(output, memory_files(memory, languages))
            options["memory"] = read_memory(memory, languages, encoding, reporter)
        return core_of(translator).checked(options)


def direction_for(
    named: tuple[str, str],
    file_name: str,
    directions: Directions,
    given: Languages | None,
    usual: Languages | None = None,
) -> Languages | None:
    """Chooses for a file that names one or both of its languages. `usual` fills in the other."""
    source, target = named
    if not source and not target:
        return given
    claim = " and ".join(
        filter(
            None, [source and f"is in {source}", target and f"is to be translated into {target}"]
        )
    )

    def fits(languages: Languages) -> bool:
        return all(closest_code(a, [b]) for a, b in zip(named, languages, strict=True) if a)

    if given:
        if not fits(given):
            raise NmtError(
                f"{file_name} {claim}, which is not {given}.\n"
                "Leave out -l, or correct the file's languages."
            )
        return given
    # Gettext's sources are English, unless a catalogue says otherwise.
    fallback = usual or Languages("en", "")
    wanted = Languages(source or fallback.source, target or fallback.target)
    if wanted.target and (found := directions.find(wanted)):
        return found.languages
    fitting = list(filter(fits, directions))
    if len(fitting) == 1:
        return fitting[0]
    fault = f"{file_name} {claim}, and the model translates {directions.describe()}."
    if fitting:
        raise NmtError(f"{fault}\nChoose a direction, such as -l {fitting[0]}.")
    raise NmtError(f"{fault}\nUse a model for the file's languages.")
