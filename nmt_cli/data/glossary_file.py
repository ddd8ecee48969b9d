"""From a file of terms to the entries of a glossary."""

from pathlib import Path

from nmt_cli.data.formats.tables import read_terms
from nmt_cli.errors import NmtError
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize
from nmt_cli.text.spans import first_span
from nmt_cli.text.terms import term_fault


def read_glossary(
    path: Path, languages: Languages, encoding: str = "utf-8", reporter: Reporter = SILENT
) -> dict[str, str]:
    terms: dict[str, str] = {}
    for pair in read_terms(path, languages, encoding, reporter):
        source, target = normalize(pair.source), normalize(pair.target)
        place = f"{path}, line {pair.line:,}"
        if fault := term_fault(source, target):
            raise NmtError(f"{place}: the entry {fault}")
        if span := first_span(source):
            reporter.warn(f"{place}: '{source}' will not match, as {span} is kept as it is.")
        if terms.setdefault(source, target) != target:
            raise NmtError(
                f"{place}: '{source}' is already '{terms[source]}'. "
                "Keep one translation for each term."
            )
    if not terms:
        reporter.warn(f"{path} has no terms.")
    return terms
