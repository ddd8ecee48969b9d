"""Codes with spans in them, as #{count} and H<sub>2</sub>O are, which must travel as one piece."""

from typing import NamedTuple

import regex

from nmt_cli.text.lines import UNSPACED
from nmt_cli.text.placeholder_tokens import LONE_TOKENS, OPENING_TOKENS, TOKEN, TOKENS, tokens_for
from nmt_cli.text.segment import Kind, Span

_WORD_WITH_TOKENS = regex.compile(rf"(?:[{TOKENS}#@$%\\]|[^\W{UNSPACED}\p{{Hangul}}])+")
_CODE_SIGN = regex.compile(r"[#@$%\\_]")
# A raised digit after a longer word is a footnote, and the word is to be translated.
_FORMULA = regex.compile(rf"(?:\p{{Lu}}|\b\p{{L}}{{1,2}})[{OPENING_TOKENS}]\d")


class Glued(NamedTuple):
    """This is the `data` of a placeholder that stands for text and spans."""

    parts: list[str | Span]


def glue(text: str, tokens: dict[Span, str]) -> tuple[str, dict[Span, str]]:
    """Makes one placeholder of each such code, and returns the new text and its tokens."""
    if not _CODE_SIGN.search(text) and not _FORMULA.search(text):
        return text, tokens
    remaining, spans = iter(tokens), []

    def glued(word: regex.Match[str]) -> str:
        own = [next(remaining) for _ in TOKEN.findall(word[0])]
        if not _is_code(word[0], own):
            spans.extend(own)
            return word[0]
        first, *texts = TOKEN.split(word[0])
        parts: list[str | Span] = [first]
        for span, following in zip(own, texts, strict=True):
            parts += [span.source or span, following]
        whole = "".join(part if isinstance(part, str) else part.text for part in parts)
        in_order = any(span.in_order for span in own)
        spans.append(Span(own[0].start, whole, in_order=in_order, data=Glued(parts)))
        return LONE_TOKENS[0]

    text = _WORD_WITH_TOKENS.sub(glued, text)
    tokens = tokens_for(spans)
    renumbered = iter(tokens.values())
    return TOKEN.sub(lambda _: next(renumbered), text), tokens


def _is_code(word: str, spans: list[Span]) -> bool:
    if not spans or any(span.partner and span.partner not in spans for span in spans):
        return False
    if any(span.kind == Kind.PLACEHOLDER for span in spans):
        return _CODE_SIGN.search(word) is not None
    return _FORMULA.search(word) is not None
