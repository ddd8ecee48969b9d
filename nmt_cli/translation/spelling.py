"""Characters that web pages and word processors put in, as the ones that a model knows."""

import unicodedata

from nmt_cli.text.spans import unescaped
from nmt_cli.vocabulary.interface import Vocabulary

_ALWAYS = dict.fromkeys("\xad\u200b\u200e\u200f\u2060", "")
_ALWAYS |= dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
_IF_UNKNOWN = {"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "—": " - ", "\u2011": "-"}
_IF_UNKNOWN |= {each: unicodedata.normalize("NFKC", each) for each in "…ﬀﬁﬂﬃﬄ"}


class Respeller:
    def __init__(self, vocabulary: Vocabulary) -> None:
        unknown = _IF_UNKNOWN.keys() - set(vocabulary.names)
        self._table = str.maketrans(_ALWAYS | {each: _IF_UNKNOWN[each] for each in unknown})

    def __call__(self, text: str) -> str:
        if "&" in text:
            text = unescaped(text)
        return text if text.isascii() else text.translate(self._table)
