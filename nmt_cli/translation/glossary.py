"""Terms that must be translated in one way."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import NamedTuple

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.data.glossary_file import read_glossary
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize
from nmt_cli.text.terms import TERM_TOKEN, term_fault


class Term(NamedTuple):
    start: int
    end: int
    target: str


class Glossary(Mapping[str, str]):
    """A term matches whole words, the longest first. One in lower case matches in any case."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        if not all(isinstance(term, str) for pair in terms.items() for term in pair):
            raise NmtError("A glossary's terms must be strings.")
        self._terms = {normalize(source): normalize(target) for source, target in terms.items()}
        self._by_tokens: dict[tuple[str, ...], list[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # Of the terms that start with a token.
        for source, target in self._terms.items():
            if fault := term_fault(source, target):
                raise NmtError(f"The glossary's entry for '{source[:40]}' {fault}")
            tokens = tuple(TERM_TOKEN.findall(_folded(source)))
            self._by_tokens.setdefault(tokens, []).append(source)
            self._lengths.setdefault(tokens[0], set()).add(len(tokens))

    @staticmethod
    def read(
        path: Path, languages: Languages, encoding: str = "utf-8", reporter: Reporter = SILENT
    ) -> "Glossary":
        return Glossary(read_glossary(path, languages, encoding, reporter))

    def __getitem__(self, source: str) -> str:
        return self._terms[source]

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    @cached_property
    def escaped(self) -> "Glossary":
        """The same terms, for HTML that is translated as plain text."""
        return Glossary({source: escape(target, quote=False) for source, target in self.items()})

    def find(self, text: str, any_case: bool = False) -> list[Term]:
        tokens = list(TERM_TOKEN.finditer(text))
        folded = [_folded(token[0]) for token in tokens]
        terms: list[Term] = []
        first = 0
        while first < len(tokens):
            step = 1
            for length in sorted(self._lengths.get(folded[first], ()), reverse=True):
                sources = self._by_tokens.get(tuple(folded[first : first + length]), [])
                start, end = tokens[first].start(), tokens[first : first + length][-1].end()
                if source := _best_spelling(sources, text[start:end], any_case):
                    terms.append(Term(start, end, self._terms[source]))
                    step = length
                    break
            first += step
        return terms


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def _best_spelling(sources: list[str], found: str, any_case: bool) -> str | None:
    if found in sources:
        return found
    for source in sources:  # A term's capitals must be there, and more may be.
        pairs = zip(source.replace(" ", ""), found.replace(" ", ""), strict=False)
        if any_case or not any(wanted.isupper() and seen.islower() for wanted, seen in pairs):
            return source
    return None
