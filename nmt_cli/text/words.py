"""The words of a text."""

import regex

from nmt_cli.text.lines import UNSPACED, WORD_CHARACTER

# These steer how text of two directions is shown. They are no part of any word's spelling.
DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"

# What a reader takes for one character. To match a flag, \X would count all flags before it.
GRAPHEME = r"(?:\p{Regional_Indicator}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*+|\X)"

# In a script without spaces, a character stands for a word. So does each punctuation mark.
WORD = regex.compile(rf"{WORD_CHARACTER}+(?:[-'’]{WORD_CHARACTER}+)*|(?=\S){GRAPHEME}")
SPACED_WORD = regex.compile(rf"[^\s{UNSPACED}]+|(?=\S){GRAPHEME}")

_LETTER = regex.compile(r"\p{L}")
_WORD_CHARACTER = regex.compile(WORD_CHARACTER)


def starts_with_word(text: str) -> bool:
    """Tells whether the first character belongs to a word, in a script that has spaces."""
    return _WORD_CHARACTER.match(text) is not None


def has_letter(text: str) -> bool:
    return _LETTER.search(text) is not None
