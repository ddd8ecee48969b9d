"""Characters that web pages and word processors put in, as the ones that a model knows."""

import unicodedata

from nmt_cli.text.spans import unescaped
from nmt_cli.text.words import DIRECTION_MARKS
from nmt_cli.vocabulary.interface import Vocabulary

# The joiners U+200C and U+200D stay, since they are spelling in Persian and the Indic scripts.
_INVISIBLE = "\xad\u200b\u2060" + DIRECTION_MARKS
_SPACES = "\xa0\u2002\u2003\u2007\u2009\u200a\u202f"

# These are replaced only where the vocabulary lacks them.
_PLAINER = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": " - ", "\u2011": "-"}
_PLAINER |= {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "…ﬀﬁﬂﬃﬄ"}


class Respeller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        replacements = dict.fromkeys(_INVISIBLE, "") | dict.fromkeys(_SPACES, " ")
        for character in _PLAINER.keys() - set(vocabulary.names):
            replacements[character] = _PLAINER[character]
        self._table = str.maketrans(replacements)

    def __call__(self, text: str) -> str:
        if "&" in text:
            text = unescaped(text)
        return text if text.isascii() else text.translate(self._table)
