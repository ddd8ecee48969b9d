"""Whether two sides are plainly in two given languages."""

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
    if not find_spec("py3langid"):  # A bare training machine may lack it, and babel too.
        return False
    firsts = [line[:_CHARACTERS_PER_LINE] for line in firsts]
    seconds = [line[:_CHARACTERS_PER_LINE] for line in seconds]
    samples = [" ".join(firsts), " ".join(seconds)]
    codes = [standard_code(language) for language in languages]
    if codes[0] == codes[1] or min(len(sample.encode()) for sample in samples) < _LEAST_BYTES:
        return False
    if _likeness(firsts, seconds) > _MAX_LIKENESS:
        return False
    import py3langid

    found = [standard_code(py3langid.classify(sample)[0]) for sample in samples]
    if "nb" in codes:  # The identifier calls Bokmål "no".
        found = ["nb" if code == "no" else code for code in found]
    return found == codes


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
