"""Terms that must be translated in one way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from nmt_cli.data.glossary_file import read_glossary
from nmt_cli.errors import NmtError
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import WORD_CHARACTER, normalize
from nmt_cli.text.placeholder_tokens import TOKEN, single_spaced
from nmt_cli.text.terms import TERM_TOKEN, term_fault
from nmt_cli.text.words import starts_with_word

_LETTER = regex.compile(r"\w")
_LEAST_BLAME = 0.35  # below it, no word stands for the term, and the model left it out
_NEIGHBOURS_SHARE = 0.3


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
        self._lengths: dict[str, set[int]] = {}  # of the terms that start with a token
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

    def find(self, text: str, any_case: bool = False) -> list[Term]:
        tokens = list(TERM_TOKEN.finditer(text))
        folded, terms, first = [_folded(token[0]) for token in tokens], [], 0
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
    for source in sources:  # a term's capitals must be there; more may be
        pairs = zip(source.replace(" ", ""), found.replace(" ", ""), strict=False)
        if any_case or not any(wanted.isupper() and seen.islower() for wanted, seen in pairs):
            return source
    return None


def missing_terms(terms: Sequence[Term], translation: str) -> tuple[list[Term], np.ndarray]:
    """Returns the terms that may be missing, and a mask of the characters that are terms."""
    taken, missing = np.zeros(len(translation), bool), []
    for target, count in Counter(term.target for term in terms).items():
        places = [match.span() for match in regex.finditer(_as_whole_words(target), translation)]
        if len(places) < count:
            missing += [term for term in terms if term.target == target]
        else:
            for start, end in places:
                taken[start:end] = True
    return missing, taken


def _as_whole_words(target: str) -> str:
    """Makes a pattern for a target, which may have a capital at the start of a sentence."""
    first, last = target[0], target[-1]
    pattern = f"(?:{regex.escape(first)}|^{regex.escape(first.upper())}){regex.escape(target[1:])}"
    if starts_with_word(first):
        pattern = f"(?<!{WORD_CHARACTER}){pattern}"
    if starts_with_word(last):
        pattern = f"{pattern}(?!{WORD_CHARACTER})"
    return pattern


class Suspect(NamedTuple):
    """A missing term, and for each word of the translation how much it depends on that term."""

    term: Term
    most_words: int
    blame: np.ndarray


def put_in_terms(
    translation: str,
    words: Sequence[regex.Match[str]],
    taken: np.ndarray,
    suspects: Iterable[Suspect],
) -> str:
    """Replaces the words that the model wrote for each term, the clearest case first."""
    is_free = np.array(
        [_can_go(word) and not taken[slice(*word.span())].any() for word in words], bool
    )
    edits, tokens = [], [token.start() for token in TOKEN.finditer(translation)]
    stretches = np.searchsorted(tokens, [word.start() for word in words])
    for term, most_words, blame in sorted(suspects, key=lambda each: -each.blame.max(initial=0)):
        blame = np.where(is_free, blame, -np.inf)
        if blame.max(initial=0) < _LEAST_BLAME:
            place = words[int(blame.argmax())].start() if is_free.any() else len(translation)
            edits.append((place, place, f" {term.target} "))
            continue
        first, last = _phrase(blame, most_words, stretches)
        is_free[first : last + 1] = False
        target, start = term.target, words[first].start()
        if not first and words[0][0][0].isupper() and target.islower():
            target = target[0].upper() + target[1:]
        edits.append((start, words[last].end(), target))
    for start, end, text in sorted(edits, reverse=True):
        translation = translation[:start] + text + translation[end:]
    return single_spaced(translation)


def _can_go(word: regex.Match[str]) -> bool:
    return _LETTER.match(word[0]) is not None


def _phrase(blame: np.ndarray, most_words: int, stretches: np.ndarray) -> tuple[int, int]:
    """Finds the word most to blame, and the neighbours that share much of it, up to a span."""
    first = last = int(blame.argmax())
    blame = np.where(stretches == stretches[first], blame, -np.inf)
    least = max(_LEAST_BLAME, _NEIGHBOURS_SHARE * blame[first])
    while last - first + 1 < most_words:
        neighbours = [place for place in (first - 1, last + 1) if 0 <= place < len(blame)]
        best = max(neighbours, key=blame.__getitem__, default=None)
        if best is None or blame[best] < least:
            break
        first, last = min(first, best), max(last, best)
    return first, last
