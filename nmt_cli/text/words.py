"""The words of a text."""

import regex

from nmt_cli.text.lines import UNSPACED, WORD_CHARACTER

# In a script without spaces, a character stands for a word. So does each punctuation mark.
WORD = regex.compile(rf"{WORD_CHARACTER}+(?:[-'’]{WORD_CHARACTER}+)*|(?=\S)\X")
SPACED_WORD = regex.compile(rf"[^\s{UNSPACED}]+|(?=\S)\X")
