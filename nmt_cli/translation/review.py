"""The review stage: warnings about a finished translation, and how far to trust it."""

import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import regex

from nmt_cli.text.lines import UNSPACED, normalize
from nmt_cli.translation.checking import lost_literals
from nmt_cli.translation.literals import Literals
from nmt_cli.translation.records import Output, Sentence
from nmt_cli.translation.repetition import stuttered_words

_WORD = regex.compile(rf"[{UNSPACED}]|\p{{L}}[\p{{L}}\p{{M}}]*")
_LEAST_COPIED_WORDS = 4  # Fewer words in a row may be a phrase that both languages use.
_LEAST_COPIED_CHARACTERS = 10  # This is the same for a script without spaces.
_LEAST_JUDGED_LENGTH = 30  # A shorter sentence may rightly shrink to one word.
_FAR_TOO_SHORT = 0.55
_SHORT = 0.9  # Below this share of the source's length, confidence falls in proportion.
_WIDE_CHARACTER = 3  # A Chinese character says about as much as this many letters.
_SHARE_LEFT_BY_A_WARNING = 0.6
_MOST_LISTED = 3


def review(sentence: Sentence, literals: Literals, is_monolingual: bool) -> None:
    """Adds the warnings to each output, and lowers its confidence for them and for shortness."""
    source_length = _length(sentence.text)
    with_terms = " ".join([sentence.text, *(term.target for term in sentence.terms)])
    for output in sentence.outputs:
        if lost := lost_literals(output, sentence, literals):
            output.warnings.append(f"the translation lacks {listed(each.text for each in lost)}")
        if invented := literals.invented_numbers(with_terms, output.text):
            output.warnings.append(f"the translation has {listed(invented)}, unlike the source")
        if stuttered := stuttered_words(output.text, with_terms):
            output.warnings.append(f"the model repeated itself in {listed(stuttered)}")
        if not is_monolingual and _has_untranslated_text(sentence, output):
            output.warnings.append("some text was left untranslated")
        if source_length >= _LEAST_JUDGED_LENGTH:
            share = _length(output.text) / source_length
            output.confidence *= min(1, share / _SHORT)
            if share < _FAR_TOO_SHORT:
                output.warnings.append("the translation is far shorter than the source")
        output.confidence *= _SHARE_LEFT_BY_A_WARNING ** len(output.warnings)


def listed(texts: Iterable[str]) -> str:
    quoted = [f"'{normalize(text)[:40]}'" for text in dict.fromkeys(texts)]
    more = f" and {len(quoted) - _MOST_LISTED} more" if len(quoted) > _MOST_LISTED else ""
    return ", ".join(quoted[:_MOST_LISTED]) + more


def _has_untranslated_text(sentence: Sentence, output: Output) -> bool:
    """Looks for a run of the source's words. Capitalised ones may be names, and do not count."""
    if len(set(sentence.text.split()) & set(output.text.split())) < 2 and sentence.text.isascii():
        return False  # Most translations end here, at a fraction of the cost.
    source, translation = _WORD.findall(sentence.text), _WORD.findall(output.text)
    if source == translation:
        return any(not word[0].isupper() for word in source[1:])
    neighbours = set(pairwise(source))
    copied = 0.0
    for previous, word in pairwise(translation):
        if (previous, word) not in neighbours:
            copied = 0
            continue
        copied = (copied or _weight(previous)) + _weight(word)
        if copied >= 1:
            return True
    return False


def _weight(word: str) -> float:
    """Says what share of an untranslated run one copied word makes."""
    if word[0].isupper():
        return 0
    return 1 / (_LEAST_COPIED_CHARACTERS if _is_wide(word[0]) else _LEAST_COPIED_WORDS)


def _length(text: str) -> int:
    if max(text, default="") < "\u1100":  # The first wide character is this one.
        return len(text)
    return sum(_WIDE_CHARACTER if _is_wide(character) else 1 for character in text)


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) == "W"
