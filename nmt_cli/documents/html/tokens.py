"""HTML as a list of tokens, each with its own source text, so that nothing else need change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from html import unescape
from html.parser import HTMLParser

from nmt_cli.documents.passages import Markup

SPACES = " \t\n\r\f"  # A no-break space is none of these.
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr")
_TAG_NAME = re.compile(r"<[^\s/>]*", re.ASCII)
_ATTRIBUTE = re.compile(
    r"""(?P<name>[^\s/>][^\s/>=]*)(?:\s*=\s*(?P<value>"[^"]*"|'[^']*'|[^\s>]*))?""", re.ASCII
)


class Type(Enum):
    TEXT = auto()
    START = auto()
    END = auto()
    EMPTY = auto()  # It is an element without content or an end tag: <img>, <path/>.
    UNSEEN = auto()  # It is a comment or a declaration.
    UNFINISHED = auto()  # It is the rest of the text, from a tag or a comment that never ends.
    PLACEHOLDER = auto()  # It is a word that stays as it is, such as code with its tags.
    BREAK = auto()  # It stays as it is, and no sentence runs across it.


@dataclass(eq=False, slots=True)
class Token:
    type: Type
    markup: Markup
    line: int
    name: str = ""
    text: str = ""  # It is a text token as a reader sees it, with its entities decoded.
    attributes: dict[str, str] = field(default_factory=dict)
    # `OpenElements` fills in the other tag of a pair, and the element that rules out translation.
    partner: "Token | None" = None
    kept_by: "Token | None" = None


def tokenize(text: str, first_line: int = 1) -> Iterator[Token]:
    """The tokens' markup, joined, is the text."""
    parser = _Parser(text)
    line = first_line
    ends = [start for start, _ in parser.events[1:]] + [len(text)]
    for (start, token), end in zip(parser.events, ends, strict=True):
        source = text[start:end]
        if token.type is Type.TEXT:
            yield from text_tokens(source, line)
        else:
            token.markup, token.line = [source], line
            yield token
        line += _count_line_ends(source)


def text_tokens(source: str, line: int) -> Iterator[Token]:
    """The white space at each end is a token of its own, so that the indentation can stay."""
    words = source.strip(SPACES)
    for piece in source.partition(words) if words else [source]:
        if piece:
            yield Token(Type.TEXT, [piece], line, text=unescape(piece))
            line += _count_line_ends(piece)


def attributes_in(tag: str) -> Iterator[re.Match[str]]:
    """Finds each attribute's `name` and quoted `value`, whose places the parser does not tell."""
    name = _TAG_NAME.match(tag)
    return _ATTRIBUTE.finditer(tag, name.end() if name else 0)


def _count_line_ends(text: str) -> int:
    return text.count("\n") or text.count("\r")


class _Parser(HTMLParser):
    """Notes where each token starts."""

    # What these elements hold is never markup.
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "xmp", "iframe", "noframes")  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.events: list[tuple[int, Token]] = []
        self._line_starts = [0, *(line_end.end() for line_end in re.finditer("\n", text))]
        self._note(Type.TEXT)
        # The parser stops at a tag that never ends. Closing it would try each later "<" anew, in
        # quadratic time. The space tells it that no entity is cut off at the end.
        self.feed(text + " ")
        if self._offset() < len(text):
            self._note(Type.UNFINISHED if text[self._offset()] == "<" else Type.TEXT)

    def _offset(self) -> int:
        line, column = self.getpos()
        return self._line_starts[line - 1] + column

    def _note(self, type: Type, name: str = "") -> Token:
        token = Token(type, [], 0, name)
        self.events.append((self._offset(), token))
        return token

    def _note_tag(self, type: Type, name: str, attributes: list[tuple[str, str | None]]) -> None:
        # Of two attributes with one name, the first counts.
        self._note(type, name).attributes = {k: v or "" for k, v in reversed(attributes)}

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note_tag(Type.EMPTY if _VOID.fullmatch(tag) else Type.START, tag, attrs)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note_tag(Type.EMPTY, tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._note(Type.END, tag)

    def handle_data(self, data: str) -> None:
        if self.events[-1][1].type is not Type.TEXT:
            self._note(Type.TEXT)

    def handle_comment(self, data: str) -> None:
        self._note(Type.UNSEEN)

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """Browsers read <![if]> as a comment. Some versions of Python fail on what they lack."""
        return self.parse_bogus_comment(i)
