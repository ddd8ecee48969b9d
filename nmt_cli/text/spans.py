"""Guessing the spans of plain text: markup, placeholders, addresses and emoji."""

import html
import re
import unicodedata
from dataclasses import replace
from itertools import pairwise

import regex

from nmt_cli.text.lines import UNSPACED, WORD_CHARACTER, is_blank, one_line
from nmt_cli.text.segment import Kind, Segment, Span
from nmt_cli.text.words import DIRECTION_MARKS, GRAPHEME

_EMOJI = r"[\p{Extended_Pictographic}\p{Regional_Indicator}]|[0-9#*]\ufe0f?\u20e3"
_IN_ADDRESS = r"""[^\s<>"“”„«»()\[\]\u2e80-\uffff\p{Extended_Pictographic}]"""
_IN_NAME = rf"(?:[^\W{UNSPACED}\p{{Hangul}}]|-)"  # The name is that of a host or a mailbox.
_ADDRESS_TAIL = rf"(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\))*(?<![.,;:!?'’])"
_ENTITY = re.compile(r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});")
# A span may be wrapped, but a stray < or { must not reach for a partner in another paragraph.
_IN_PARAGRAPH = r"(?![.!?\n][ \t\r]{0,80}+\n)"
_IN_BRACES = rf"(?:{_IN_PARAGRAPH}[^{{}}])"
_INNER_BRACES = rf"\{{(?:{_IN_BRACES}|\{{{_IN_BRACES}{{0,200}}+\}}){{0,200}}+\}}"
_IN_TAG = rf"(?:{_IN_PARAGRAPH}(?![.!?]\s)[^<>])"  # Only a quoted value holds sentences.
_ATTRIBUTES = rf"""(?:=\s*+"[^"<]*+"|=\s*+'[^'<]*+'|{_IN_TAG})*+"""
_LINK_END = rf"\]\((?:{_IN_PARAGRAPH}[^()]|\([^()]{{0,200}}+\)){{0,2000}}+\)"
_MASK = re.compile(r"\[X\d{1,7}X\]")  # Weblate sends these for its tags and placeholders.
_LINE_END = re.compile(r"(\r?\n)")

_MARKUP = [
    # An element of code, with its content.
    r"(?i:<(?P<code>code|kbd|pre|script|style)(?:\s[^<>]*+)?(?<!/)>"
    r"(?:[^<]++|<(?!/?(?P=code)[\s>]))*+</(?P=code)\s*+>)",
    # A tag, a comment or a declaration, and an entity.
    r"<(?P<closes>/)?(?P<name>[A-Za-z_][\w:.-]*+|\d++(?=/?>))"
    rf"(?:(?=[\s/])(?<!\.){_ATTRIBUTES})?>",
    rf"(?P<breaks><!--.{{0,2000}}?-->|<[!?][A-Za-z](?:{_IN_PARAGRAPH}[^<>])*+>)",
    rf"(?P<entity>{_ENTITY.pattern})",
    # Markdown's code, bold text and links.
    rf"``(?:{_IN_PARAGRAPH}[^`]){{1,500}}+``|`[^`'\n]{{1,500}}+`",
    # Code with an apostrophe must stand apart from words, or `this' and `that' would be code.
    rf"(?<!{WORD_CHARACTER})`[^`\n]{{1,500}}+`(?!{WORD_CHARACTER})",
    r"(?P<strong>\*\*)",
    rf"(?P<link>\[(?=[^\[\]]{{0,500}}+{_LINK_END})|(?P<closes>{_LINK_END}))",
]
_PLACEHOLDERS = [
    # A Windows path, an escaped line end, and a shell's variable.
    r"\b[A-Z]:\\\S*(?<![.,;])|(?P<breaks>(?:\\r)?\\n)|(?<!\w)\$[A-Za-z_][A-Za-z\d_]*+",
    # A subtitle's style code, such as {\an8}.
    r"(?P<no_word>\{\\[^{}\n]{1,200}+\})",
    # Braces, without a name and with one.
    r"(?P<in_order>\{(?:[:!][^{}]{1,20})?\})",
    rf"[$%]?\{{(?:{_IN_BRACES}|{_INNER_BRACES}){{1,200}}+\}}",
    # A mask, and a name after a per cent sign, which printf's %u would cut short.
    rf"{_MASK.pattern}|(?<!\d)%[A-Za-z_][A-Za-z\d_]++%(?![A-Za-z\d%])",
    r"(?<!\d)%(?P<in_order>)(?!ll[diuxX]|hh[diuxX])[a-z]{4,}+",
    # The forms of printf, and Qt's %1.
    r"(?<!\d)%(?:\d+\$|\(\w+\)|(?P<in_order>))[-+#0]*+(?:\d++|\*)?(?:\.(?:\d++|\*))?"
    r"(?:ll?|hh?|z)?[sdiufFeEgGxXcpr@]",
    r"(?<!\d)%[1-9](?!\d)|%%",
    # A URL, a mail address, and a bare host name.
    rf"(?i:(?:https?|ftp|file)://|\bwww\.|\bmailto:){_IN_ADDRESS}{_ADDRESS_TAIL}",
    rf"(?<!{_IN_NAME}|[.+])(?:{_IN_NAME}|[.+])++@{_IN_NAME}++(?:\.{_IN_NAME}++)+",
    rf"(?<!{_IN_NAME}|\.)(?:{_IN_NAME}++\.)+(?:com|org|net|edu|gov|io)(?:\.[a-z]{{2}})?"
    rf"(?![a-zA-Z\d])(?:/{_ADDRESS_TAIL})?",
    rf"(?P<emoji>(?={_EMOJI}){GRAPHEME})",
]
_SPAN = regex.compile("|".join(_MARKUP + _PLACEHOLDERS))
# A parser has decoded its text, so an entity in it is meant literally, and must stay as it is.
_PLACEHOLDER = regex.compile("|".join([*_PLACEHOLDERS, _ENTITY.pattern]))
# Most text has no span, and this finds that out several times faster. One set scans fastest.
_SIGNS = re.compile(
    r"[<&{%@`*\[\]\\$©®\u203c-\u3299\U0001f000-\U0001faff:.](?:(?<![:.])|(?<=:)\S|\w\w)"
)
_BLOCK_TAG = re.compile(
    "address|article|aside|blockquote|body|br|caption|d[dlt]|desc|div|figcaption|footer|h[1-6r]|"
    "head|header|html|item|li|main|nav|[ou]l|option|p|para|section|table|t[dhr]|tbody|thead|title"
)
_INLINE_CODE = ("code", "kbd")


def read_plain_text(text: str) -> Segment:
    """Makes a segment of text in no known format, whose spans can only be guessed."""
    if is_blank(text):
        return Segment("")
    parts = _LINE_END.split(text)
    parts[::2] = map(_plain_line, parts[::2])  # The line ends stand between these, and stay.
    text = "".join(parts)
    return Segment(text, tuple(find_spans(text)))


def _plain_line(line: str) -> str:
    """Direction marks around the words would hide a bullet or a tag at the line's edge."""
    bare = line.strip(DIRECTION_MARKS)
    if bare != line and not any(map(str.isalpha, bare)):
        bare = line
    return one_line(bare)


def with_guessed_placeholders(segment: Segment) -> Segment:
    """Adds the placeholders, addresses and emoji in the text between the spans, but no markup."""
    parts: list[str | Span] = []
    for part in segment.parts():
        if isinstance(part, str) and _SIGNS.search(part):
            guessed = tuple(map(_guessed_span, _PLACEHOLDER.finditer(part)))
            parts += Segment(part, guessed).parts()
        else:
            parts.append(part)
    return Segment.of(parts)


def without_guesses(translation: Segment) -> Segment:
    """Undoes `with_guessed_placeholders` in a translation: what it added is text again."""
    parts: list[str | Span] = []
    for part in translation.parts():
        if isinstance(part, str):
            parts.append(part)
        elif part.is_guessed:
            parts.append(part.text)
        else:
            assert part.source is not None and part.source.source is not None
            parts.append(part.source.source)
    return Segment.of(parts)


def is_span(text: str) -> bool:
    return _SPAN.fullmatch(text) is not None


def first_span(text: str) -> str | None:
    match = _SPAN.search(text)
    return match[0] if match else None


def find_spans(text: str) -> list[Span]:
    """Returns the spans in order, with each tag's name as its `data`. Partners nest."""
    if not _SIGNS.search(text):
        return []
    spans: list[Span] = []
    tags = _OpenTags()
    for match in _SPAN.finditer(text):
        if match["entity"] and _is_part_of_text(text, *match.span()):
            continue
        span = _guessed_span(match)
        if name := _tag_name(match):
            span = replace(span, kind=Kind.BREAK if _BLOCK_TAG.fullmatch(name) else Kind.TAG)
            span.data = name
            # Markdown opens and closes bold text with the same sign.
            if match["closes"] or (match["strong"] and tags.is_open(name)):
                tags.close(span)
            elif not span.text.endswith("/>"):
                tags.open(span)
        elif match["code"] and match["code"].lower() not in _INLINE_CODE:
            span.kind = Kind.BREAK
        spans.append(span)
    _pair_masks(text, spans)
    return spans


def _pair_masks(text: str, spans: list[Span]) -> None:
    """Two masks that hug some words stand for a pair of tags: "a [X2X]black[X10X] dog"."""
    for first, second in pairwise(spans):
        if first.partner or not (_MASK.fullmatch(first.text) and _MASK.fullmatch(second.text)):
            continue
        between = text[first.end : second.start]
        if between[:1].isalpha() and not between[-1].isspace():
            first.kind = second.kind = Kind.TAG
            first.partner, second.partner = second, first


def unescaped(text: str) -> str:
    """Writes characters for the entities that are left once the spans have become tokens."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


class _OpenTags:
    """Pairs tags by their names. Those that are still open inside a pair get no partner."""

    def __init__(self) -> None:
        self._stack: list[Span] = []
        self._depths: dict[str, list[int]] = {}

    def is_open(self, name: str) -> bool:
        return bool(self._depths.get(name))

    def open(self, tag: Span) -> None:
        self._depths.setdefault(tag.data, []).append(len(self._stack))
        self._stack.append(tag)

    def close(self, tag: Span) -> None:
        if not self.is_open(tag.data):
            return
        depth = self._depths[tag.data][-1]
        opening = self._stack[depth]
        opening.partner, tag.partner = tag, opening
        while len(self._stack) > depth:
            self._depths[self._stack.pop().data].pop()


def _guessed_span(match: regex.Match[str]) -> Span:
    kind = Kind.PLACEHOLDER
    if match["breaks"]:
        kind = Kind.BREAK
    elif match["emoji"]:
        kind = Kind.EMOJI
    elif match["no_word"] or _is_invisible_entity(match[0]):
        kind = Kind.TAG
    in_order = match["in_order"] is not None
    return Span(match.start(), match[0], kind, in_order=in_order, is_guessed=True)


def _is_invisible_entity(text: str) -> bool:
    """Tells whether the text is an entity for a space or a formatting character, as &rlm; is."""
    if not _ENTITY.fullmatch(text):
        return False
    return all(unicodedata.category(each) in ("Cf", "Zs") for each in html.unescape(text))


def _tag_name(match: regex.Match[str]) -> str:
    if match["link"]:
        return "[]"
    return (match["name"] or match["strong"] or "").lower()


def _is_part_of_text(text: str, start: int, end: int) -> bool:
    """Tells whether an entity is a letter, or an apostrophe or a no-break space between letters."""
    character = html.unescape(text[start:end])
    is_within_word = text[start - 1 : start].isalpha() and text[end : end + 1].isalpha()
    return character.isalpha() or (character in "'’\xa0" and is_within_word)
