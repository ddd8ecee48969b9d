"""The tokens that a model sees in the place of spans.

They are twelve control characters, which normalised text never holds. Their byte pieces are thereby
reserved in each of our vocabularies.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import count

from nmt_cli.text.lines import normalize
from nmt_cli.text.segment import Span

SLOTS = 4  # There are this many tokens of each kind, and further spans use them again.
TOKENS = "".join(map(chr, range(0x0E, 0x0E + 3 * SLOTS)))
LONE_TOKENS, TAG_TOKENS = TOKENS[:SLOTS], TOKENS[SLOTS:]
OPENING_TOKENS, CLOSING_TOKENS = TAG_TOKENS[:SLOTS], TAG_TOKENS[SLOTS:]
TOKEN = re.compile(f"[{TOKENS}]")

_SPACES_AND_TAGS = re.compile(f"[ {TAG_TOKENS}]{{2,}}")
_SPACE_AFTER_OPENING = re.compile(f"([{OPENING_TOKENS}][{TAG_TOKENS}]*) ")


def tokens_for(spans: Iterable[Span], first_slot: int = 0) -> dict[Span, str]:
    """Gives each span a token. Both tags of a pair must be among the spans, and share a slot."""
    lone_slots, pair_slots = count(first_slot), count(first_slot)
    tokens: dict[Span, str] = {}
    for span in spans:
        if span.partner is None:
            tokens[span] = LONE_TOKENS[next(lone_slots) % SLOTS]
        elif span.opens:
            tokens[span] = OPENING_TOKENS[next(pair_slots) % SLOTS]
        else:
            tokens[span] = CLOSING_TOKENS[OPENING_TOKENS.index(tokens[span.partner])]
    return tokens


def replace_spans(text: str, replacements: Mapping[Span, str]) -> str:
    parts, done = [], 0
    for span in sorted(replacements, key=lambda span: span.start):
        parts += [text[done : span.start], replacements[span]]
        done = span.end
    return "".join([*parts, text[done:]])


def without_tokens(text: str) -> str:
    """Removes the tokens from normalised text, and the spaces that they leave over."""
    if text.isprintable() and "  " not in text:
        return text.strip(" ")
    return single_spaced(TOKEN.sub("", text))


def single_spaced(text: str) -> str:
    return " ".join(word for word in text.split(" ") if word)


def normalize_around_tokens(text: str) -> str:
    """Does as `normalize`, which would take the tokens for spaces."""
    normalized = []
    for part, token in zip(TOKEN.split(text), [*TOKEN.findall(text), ""], strict=True):
        # The bars keep `normalize` from stripping the spaces beside a token.
        normalized += [normalize(f"|{part}|")[1:-1], token]
    return "".join(normalized).strip(" ")


def spaces_last(text: str) -> str:
    """Moves spaces behind the tags' tokens, so that a word has the same pieces with and without."""

    def moved(run: re.Match[str]) -> str:
        return run[0].replace(" ", "") + " " if " " in run[0] else run[0]

    return _SPACES_AND_TAGS.sub(moved, " " + text).strip(" ")


def spaces_outside(text: str) -> str:
    """Undoes `spaces_last`: an opening tag stands at the word that follows."""
    return _SPACE_AFTER_OPENING.sub(r" \1", text)
