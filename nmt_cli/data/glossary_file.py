"""From a file of terms to the entries of a glossary."""

from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.data.formats.choice import has_columns, reader_for
from nmt_cli.data.formats.reading import Reading
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize
from nmt_cli.text.spans import first_span
from nmt_cli.text.terms import term_fault


def read_glossary(
    path: Path, languages: Languages, encoding: str = "utf-8", reporter: Reporter = SILENT
) -> dict[str, str]:
    """The file may have any format that holds both sides of a corpus."""
    reading = Reading(path, languages, encoding, is_glossary=True, reporter=reporter)
    terms: dict[str, str] = {}
    for pair in reader_for(path)(reading):
        source, target = normalize(pair.source), normalize(pair.target)
        place = f"{path}, line {pair.line:,}"
        if fault := term_fault(source, target):
            raise NmtError(f"{place}: the entry {fault}")
        if span := first_span(source):
            reporter.warn(f"{place}: '{source}' will not match, as {span} is kept as it is.")
        if terms.setdefault(source, target) != target:
            fault = f"{place}: '{source}' is already '{terms[source]}'."
            if has_columns(path):
                raise NmtError(f"{fault} Keep one translation for each term.")
            # A term base lists a word once for each of its meanings, and is not edited by hand.
            reporter.warn(f"{fault} The first translation is used.")
    if not terms:
        reporter.warn(f"{path} has no terms.")
    return terms
