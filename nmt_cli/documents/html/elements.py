"""Which of HTML's elements are open at each token, and so whether its text is translated."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from nmt_cli.documents.html.tokens import Token, Type
from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.text.languages import standard_code


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_PARAGRAPH_ENDERS = _names(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr li main menu nav ol p pre search "
    "section summary table ul xmp"
)
# No sentence runs across the tags of these elements. All others are inline, as in a browser.
BLOCKS = _PARAGRAPH_ENDERS | _names(
    "audio base body br canvas caption col colgroup datalist frame frameset head html iframe "
    "legend link meta noframes noscript object optgroup option rp rt script select style tbody td "
    "template textarea tfoot th thead title tr video"
)
_CODE = _names("code kbd pre samp tt var math svg")
# Their content is no markup, so not even translate="yes" opens it.
_RAW = _names("script style textarea xmp iframe noframes")


class _ImpliedEnd(NamedTuple):
    """Some end tags may be left out. A start tag then ends the open elements of its own kind."""

    starts: frozenset[str]
    ends: frozenset[str]
    within: frozenset[str]  # The search goes no further out than these.


_IMPLIED_ENDS = [
    _ImpliedEnd(_PARAGRAPH_ENDERS, _names("p"), _names("table button object template")),
    _ImpliedEnd(_names("li"), _names("li"), _names("ul ol menu table")),
    _ImpliedEnd(_names("dt dd"), _names("dt dd"), _names("dl table")),
    _ImpliedEnd(_names("td th"), _names("td th caption"), _names("table")),
    _ImpliedEnd(_names("tr"), _names("tr td th caption colgroup"), _names("table")),
    _ImpliedEnd(_names("tbody tfoot"), _names("thead tbody tr caption colgroup"), _names("table")),
    _ImpliedEnd(_names("option"), _names("option"), _names("select datalist")),
    _ImpliedEnd(_names("optgroup"), _names("option optgroup"), _names("select")),
    _ImpliedEnd(_names("rt rp"), _names("rt rp"), _names("ruby")),
    _ImpliedEnd(_names("body"), _names("head"), _names("html")),
    _ImpliedEnd(_names("a"), _names("a"), BLOCKS),
]


class _Open(NamedTuple):
    tag: Token
    is_translated: bool  # This is HTML's translation mode, which holds for attributes too.


class OpenElements:
    def __init__(self, file: InputFile, source_language: str) -> None:
        self._file = file
        self._source_language = standard_code(source_language)
        self._stack: list[_Open] = []

    def read(self, token: Token) -> bool:
        """Sets the token's partner and keeper, and tells whether its attributes are translated."""
        if token.type not in (Type.START, Type.EMPTY):
            token.kept_by = self._keeper()
            if token.type is Type.END:
                self._close(token)
            return False
        for implied in _IMPLIED_ENDS:
            if token.name in implied.starts:
                self._close_implied(implied)
        wish = self._wish(token)
        if token.name in _RAW or wish is False or (wish is None and token.name in _CODE):
            token.kept_by = self._keeper() or token
        elif wish is None:
            token.kept_by = self._keeper()
        inherited = self._stack[-1].is_translated if self._stack else True
        is_translated = inherited if wish is None else wish
        if token.type is Type.START:
            if len(self._stack) == MAX_NESTING:
                raise self._file.too_deep(token.line)
            self._stack.append(_Open(token, is_translated))
        return is_translated

    @contextmanager
    def within_paragraph(self) -> Iterator[None]:
        depth = len(self._stack)
        yield
        del self._stack[depth:]

    def _keeper(self) -> Token | None:
        return self._stack[-1].tag.kept_by if self._stack else None

    def _wish(self, tag: Token) -> bool | None:
        """Tells whether the author asks for a translation, or None if the tag does not say."""
        translate = tag.attributes.get("translate", "inherit").lower()
        if translate == "no" or "notranslate" in tag.attributes.get("class", "").split():
            return False
        if translate in ("yes", ""):
            return True
        # A quotation in a third language stays. The whole page is in the user's source language.
        language = tag.attributes.get("lang")
        if language and tag.name not in ("html", "body"):
            return None if standard_code(language) == self._source_language else False
        return None

    def _close(self, end: Token) -> None:
        for depth in reversed(range(len(self._stack))):
            start = self._stack[depth].tag
            if start.name == end.name:
                start.partner, end.partner, end.kept_by = end, start, start.kept_by
                del self._stack[depth:]
                return

    def _close_implied(self, implied: _ImpliedEnd) -> None:
        for depth in reversed(range(len(self._stack))):
            name = self._stack[depth].tag.name
            if name in implied.within:
                return
            if name in implied.ends:
                del self._stack[depth:]
