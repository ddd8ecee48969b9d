"""Spans that a translation must keep as they are: markup, placeholders, addresses and emoji.

The model sees each as a mark: one of twelve control characters, which normalised text never holds.
Their byte pieces are thereby reserved in every vocabulary.
"""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count

import regex

from nmt_cli.text.lines import UNSPACED, normalize

SLOTS = 4  # marks of each kind; further spans use them again
MARKS = "".join(map(chr, range(0x0E, 0x0E + 3 * SLOTS)))
MARK = re.compile(f"[{MARKS}]")
_OPENERS, TAG_MARKS = MARKS[SLOTS : 2 * SLOTS], MARKS[SLOTS:]

_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3")
_IN_ADDRESS = r"""[^\s<>"“”„«»()\[\]\u2e80-\uffff\p{Extended_Pictographic}]"""
_IN_NAME = rf"(?:[^\W{UNSPACED}\p{{Hangul}}]|-)"  # of a host or a mailbox
_ADDRESS_TAIL = rf"(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\))*(?<![.,;:!?'’])"
_ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
_LINK_END = r"\]\((?:[^()]|\([^()]{0,200}+\)){0,2000}+\)"
_SPAN = regex.compile(
    "|".join(
        [
            r"(?i:<(?P<code>code|kbd|pre|script|style)(?:\s[^<>]*+)?(?<!/)>"  # with its content
            r"(?:[^<]++|<(?!/?(?P=code)[\s>]))*+</(?P=code)\s*+>)",
            r"""(?P<tag><(?P<closes>/)?(?P<name>[A-Za-z_][\w:.-]*+|\d++(?=/?>))"""
            r"""(?:[\s/](?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?>)""",
            r"<!--.{0,2000}?-->|<[!?][A-Za-z][^<>]*+>",
            rf"(?P<entity>{_ENTITY.pattern})",
            r"``[^`]{1,500}+``|`[^`'\n]{1,500}+`|(?P<strong>\*\*)",  # Markdown
            rf"(?P<link>\[(?=[^\[\]]{{0,500}}+{_LINK_END})|(?P<closes>{_LINK_END}))",
            r"\b[A-Z]:\\\S*(?<![.,;])|(?:\\r)?\\n|(?<!\w)\$[A-Za-z_][A-Za-z\d_]*+",
            r"(?P<in_order>\{(?:[:!][^{}]{1,20})?\})",
            r"[$%]?\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){1,200}+\}",
            r"(?<!\d)%(?:\d+\$|\(\w+\)|(?P<in_order>))[-+#0]*+(?:\d++|\*)?(?:\.(?:\d++|\*))?"
            r"(?:ll?|hh?|z)?[sdiufFeEgGxXcpr@]",
            r"(?<!\d)%[1-9](?!\d)|%%",
            rf"(?i:(?:https?|ftp|file)://|\bwww\.|\bmailto:){_IN_ADDRESS}{_ADDRESS_TAIL}",
            rf"(?<!{_IN_NAME}|[.+])(?:{_IN_NAME}|[.+])++@{_IN_NAME}++(?:\.{_IN_NAME}++)+",
            rf"(?<!{_IN_NAME}|\.)(?:{_IN_NAME}++\.)+(?:com|org|net|edu|gov|io)(?:\.[a-z]{{2}})?"
            rf"(?![a-zA-Z\d])(?:/{_ADDRESS_TAIL})?",
            rf"(?={_EMOJI.pattern})\X",
        ]
    )
)
# Most text has no span, and this finds that out several times faster.
_SIGNS = re.compile(
    r"[<&{%@`*\[\]\\$©®\u203c-\u3299\U0001f000-\U0001faff:.]"  # one set scans fastest
    r"(?:(?<![:.])|(?<=:)\S|\w\w)"
)


class Kind(IntEnum):
    ALONE = 0
    OPEN = 1
    CLOSE = 2


@dataclass(eq=False)
class Span:
    start: int
    text: str
    kind: Kind = Kind.ALONE
    partner: "Span | None" = None
    tag: str = ""  # its name, in lower case
    in_order: bool = False  # as %s, which a program fills by its position

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_emoji(self) -> bool:
        return _EMOJI.match(self.text) is not None


def is_span(text: str) -> bool:
    return _SPAN.fullmatch(text) is not None


def first_span(text: str) -> str | None:
    match = _SPAN.search(text)
    return match[0] if match else None


def find_spans(text: str) -> list[Span]:
    """In order. A tag opens or closes only if it has a partner, and partners nest."""
    if not _SIGNS.search(text):
        return []
    spans: list[Span] = []
    opened: list[Span] = []
    depths: dict[str, list[int]] = {}
    for match in _SPAN.finditer(text):
        if match["entity"] and _is_part_of_text(text, *match.span()):
            continue
        name = (match["name"] or match["strong"] or "[]" * bool(match["link"])).lower()
        closes = depths.get(name) if match["strong"] else match["closes"]
        in_order = match["in_order"] is not None
        spans.append(span := Span(match.start(), match[0], tag=name, in_order=in_order))
        if name and not closes and not span.text.endswith("/>"):
            depths.setdefault(name, []).append(len(opened))
            opened.append(span)
        elif closes and depths.get(name):
            depth = depths[name][-1]
            partner = opened[depth]
            partner.kind, partner.partner, span.kind, span.partner = (
                Kind.OPEN,
                span,
                Kind.CLOSE,
                partner,
            )
            while len(opened) > depth:
                depths[opened.pop().tag].pop()
    return spans


def _is_part_of_text(text: str, start: int, end: int) -> bool:
    """Whether an entity is a letter, or an apostrophe or a no-break space between letters."""
    character, around = (
        html.unescape(text[start:end]),
        text[start - 1 : start] + text[end : end + 1],
    )
    return character.isalpha() or (character in "'’\xa0" and len(around) == 2 and around.isalpha())


def unescaped(marked: str) -> str:
    """With characters for the entities that are left once the spans are marks."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), marked)


def marks_for(spans: Sequence[Span], first_slot: int = 0) -> dict[Span, str]:
    """Partners share a slot. Both must be among `spans`."""
    counters = {kind: count(first_slot) for kind in Kind}
    slots: dict[Span, int] = {}
    for span in spans:
        opener = span.partner if span.kind == Kind.CLOSE else None
        slots[span] = slots[opener] if opener else next(counters[span.kind]) % SLOTS
    return {span: MARKS[span.kind * SLOTS + slot] for span, slot in slots.items()}


def replace_spans(text: str, replacements: dict[Span, str], offset: int = 0) -> str:
    """`text` starts at `offset` of the line that the spans were found in."""
    parts, done = [], 0
    for span in sorted(replacements, key=lambda span: span.start):
        parts += [text[done : span.start - offset], replacements[span]]
        done = span.end - offset
    return "".join([*parts, text[done:]])


def normalize_marked(marked: str) -> str:
    """As `normalize`, which would take the marks for spaces."""
    parts = (normalize(f"|{part}|")[1:-1] for part in MARK.split(marked))
    return "".join(map("".join, zip(parts, [*MARK.findall(marked), ""], strict=True))).strip(" ")


_SPACE_BEFORE_TAGS = re.compile(f"[ {TAG_MARKS}]{{2,}}")
_SPACE_AFTER_OPENERS = re.compile(f"([{_OPENERS}][{TAG_MARKS}]*) ")


def spaces_last(marked: str) -> str:
    """Moves spaces behind the tags' marks, so that a word has the same pieces with and without."""
    moved = _SPACE_BEFORE_TAGS.sub(
        lambda run: run[0].replace(" ", "") + " " * (" " in run[0]), " " + marked
    )
    return moved.strip(" ")


def spaces_outside(marked: str) -> str:
    """Undoes `spaces_last`: an opening tag stands at the word that follows."""
    return _SPACE_AFTER_OPENERS.sub(r" \1", marked)
