"""Markdown's parser, with GitHub's additions, and made to tell the source of inline markup."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from nmt_cli.documents.input_file import MAX_NESTING

References = dict[str, Any]  # These are a file's link definitions, by their labels.
_Rule = Callable[[StateInline, bool], bool]
_FOOTNOTE_MARK = re.compile(r"\[\^[^\s\[\]]+\]")
_MAX_BRACKETS = 20  # Brackets that nest deeper than this are text.


def parse_blocks(text: str) -> tuple[list[Token], References]:
    """The inline tokens have their content and their lines, but no children."""
    environment: dict[str, Any] = {"references": {}}
    return _block_parser().parse(text, environment), environment["references"]


def parse_inline(content: str, references: References) -> list[Token]:
    """A token that is neither text nor emphasis has its `source` in its `meta`.

    For a link that is in the closing token. Links and images also have their `label` there.
    """
    [inline] = _inline_parser().parseInline(content, {"references": references})
    return inline.children or []


def render(text: str, references: References) -> str:
    return _whole_parser().render(text, {"references": references})


def _new_parser(max_nesting: int) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": max_nesting})
    parser.enable(["table", "strikethrough"])
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.inline.ruler.at("footnote_ref", _footnote_mark)
    parser.add_render_rule("footnote_ref", lambda _, tokens, index, *rest: tokens[index].content)
    # With these settings, "$5 and $10" is no formula.
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, allow_blank_lines=False)
    # The parser would take a link to a file: address for text, to protect a browser.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    return parser


def _footnote_mark(state: StateInline, silent: bool) -> bool:
    """Unlike the plugin's rule, this needs no definition, and its time is linear."""
    mark = _FOOTNOTE_MARK.match(state.src, state.pos, state.posMax)
    if not mark:
        return False
    if not silent:
        state.push("footnote_ref", "", 0).content = f"<{mark[0]}>"
    state.pos = mark.end()
    return True


@cache
def _whole_parser() -> MarkdownIt:
    return _new_parser(_MAX_BRACKETS)


@cache
def _block_parser() -> MarkdownIt:
    return _new_parser(MAX_NESTING + 2).disable("inline")


@cache
def _inline_parser() -> MarkdownIt:
    parser = _new_parser(_MAX_BRACKETS)
    parser.disable("text_join")  # An escaped bracket must be told from a plain one.
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name not in ("text", "newline", "emphasis", "strikethrough"):
            ruler.at(name, _noting_its_source(rule))
    return parser


def _noting_its_source(rule: _Rule) -> _Rule:
    def noting(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count:
            token = state.tokens[-1]
            token.meta["source"] = source = state.src[start : state.pos]
            if source.startswith(("[", "![")) and token.type in ("link_close", "image"):
                bracket = start + source.index("[")
                end = state.md.helpers.parseLinkLabel(state, bracket)
                token.meta["label"] = state.src[bracket + 1 : end]
        return True

    return noting
