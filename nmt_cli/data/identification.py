"""Whether text is plainly in a given language."""

from collections.abc import Sequence
from importlib.util import find_spec

from nmt_cli.text.languages import Languages, standard_code

_CHARACTERS_PER_LINE = 200
_LEAST_BYTES = 60  # The identifier errs on less text than this.
_MAX_LIKENESS = 0.3


def is_plainly(firsts: Sequence[str], seconds: Sequence[str], languages: Languages) -> bool:
    """Whether the first lines are in the source language and the second in the target language.

    In any doubt the answer is no: for a language that the identifier does not know, for too little
    text, and for two languages so close that it could take one for the other.
    """
    firsts = [line[:_CHARACTERS_PER_LINE] for line in firsts]
    seconds = [line[:_CHARACTERS_PER_LINE] for line in seconds]
    if standard_code(languages.source) == standard_code(languages.target):
        return False
    if _likeness(firsts, seconds) > _MAX_LIKENESS:
        return False
    return is_plainly_in(firsts, languages.source) and is_plainly_in(seconds, languages.target)


def is_plainly_in(lines: Sequence[str], language: str) -> bool:
    if not find_spec("py3langid"):  # A bare training machine may lack it, and babel too.
        return False
    sample = " ".join(line[:_CHARACTERS_PER_LINE] for line in lines)
    if len(sample.encode()) < _LEAST_BYTES:
        return False
    import py3langid

    found, code = standard_code(py3langid.classify(sample)[0]), standard_code(language)
    return found == code or (found, code) == ("no", "nb")  # The identifier calls Bokmål "no".


def _likeness(firsts: list[str], seconds: list[str]) -> float:
    """The share of its runs of four characters that a line has in common with its translation."""
    shared = total = 0
    for first, second in zip(firsts, seconds, strict=True):
        ours, theirs = _runs(first.casefold()), _runs(second.casefold())
        shared += 2 * len(ours & theirs)
        total += len(ours) + len(theirs)
    return shared / max(1, total)


def _runs(text: str) -> set[str]:
    return {text[start : start + 4] for start in range(len(text) - 3)}
