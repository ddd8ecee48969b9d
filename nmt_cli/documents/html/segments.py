"""From HTML's tokens to segments. Markdown's inline markup comes this way too."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from nmt_cli.documents.formulas import BASES, REST_OF_FORMULA, is_sign
from nmt_cli.documents.html.elements import BLOCKS
from nmt_cli.documents.html.tokens import SPACES, Token, Type
from nmt_cli.documents.passages import Markup, source_of
from nmt_cli.text.segment import Kind, Segment, SegmentBuilder
from nmt_cli.text.words import has_letter

_WHITE_SPACE = re.compile(f"[{SPACES}]+")
THINGS = ("img", "input", "embed")  # Within a sentence, each is one of its words.
_CONTROLS = ("a", "button", "label")


def markup_of(tokens: Iterable[Token]) -> Markup:
    return [piece for token in tokens for piece in token.markup]


def folded(tokens: Iterable[Token]) -> list[Token]:
    """Makes one token of each stretch that stays as it is, and marks where sentences must end."""
    result: list[Token] = []
    for keeper, group in groupby(tokens, key=lambda token: token.kept_by):
        if keeper is None:
            result += map(_classified, group)
            continue
        kept = list(group)
        is_whole = kept[0] is keeper and (keeper.type is Type.EMPTY or kept[-1] is keeper.partner)
        is_word = is_whole and keeper.name not in BLOCKS
        result.append(_joined(Type.PLACEHOLDER if is_word else Type.BREAK, kept))
    for is_break, run in groupby(result, key=lambda token: token.type is Type.BREAK):
        if not is_break:
            _separate_controls(list(run))
    return _with_formulas(result)


def segment_of(tokens: list[Token]) -> Segment:
    """Makes a segment of folded tokens. A tag whose partner is not among them stands alone."""
    builder, present = SegmentBuilder(), set(tokens)
    for is_text, group in groupby(tokens, key=lambda token: token.type is Type.TEXT):
        if is_text:
            builder.add_text(_WHITE_SPACE.sub(" ", "".join(token.text for token in group)))
            continue
        for token in group:
            source = source_of(token.markup)
            if token.type is Type.START and token.partner in present:
                builder.open_tag(source, data=token.markup)
            elif token.type is Type.END and token.partner in present:
                builder.close_tag(source, data=token.markup)
            else:
                kinds = {Type.PLACEHOLDER: Kind.PLACEHOLDER, Type.BREAK: Kind.BREAK}
                builder.add_span(kinds.get(token.type, Kind.TAG), source, data=token.markup)
    return builder.build()


def _joined(type: Type, tokens: list[Token], name: str = "") -> Token:
    return Token(type, markup_of(tokens), tokens[0].line, name)


def _classified(token: Token) -> Token:
    if token.name in BLOCKS or token.type is Type.UNFINISHED:
        token.type = Type.BREAK
    elif token.name in THINGS:
        token.type = Type.PLACEHOLDER
    return token


def _separate_controls(run: list[Token]) -> None:
    """A row of links or buttons with no word between them is a menu, and not a sentence."""
    controls = [token for token in run if token.name in _CONTROLS and token.partner]
    depth = 0
    for token in run:
        if token.name in _CONTROLS and token.partner:
            depth += 1 if token.type is Type.START else -1
        elif depth <= 0 and has_letter(token.text):
            return
    if len(controls) > 2:
        for token in controls:
            token.type = Type.BREAK


def _with_formulas(tokens: list[Token]) -> list[Token]:
    """Makes one placeholder of a word such as H<sub>2</sub>O."""
    result: list[Token] = []
    for token in _with_scripts_joined(tokens):
        before = result[-1] if result else Token(Type.BREAK, [], token.line)
        is_after_formula = before.type is Type.PLACEHOLDER and before.name in BASES
        if token.type is Type.UNSEEN and token.name in BASES:
            if is_after_formula:
                before.markup += token.markup
                continue
            if base := _cut_from_end(before, BASES[token.name]):
                token = Token(Type.PLACEHOLDER, [base, *token.markup], token.line, token.name)
        elif is_after_formula and token.type is Type.TEXT:
            before.markup.append(_cut_from_start(token, REST_OF_FORMULA))
            if not token.text:
                continue
        result.append(token)
    return result


def _with_scripts_joined(tokens: list[Token]) -> Iterator[Token]:
    """Makes one lone tag of each subscript or superscript that holds no more than a sign."""
    place = 0
    while place < len(tokens):
        element = tokens[place : place + 3]
        start, end = element[0], element[-1]
        is_script = start.name in BASES and len(element) == 3 and start.partner is end
        if is_script and is_sign(element[1].text):
            yield _joined(Type.UNSEEN, element, start.name)
            place += 3
        else:
            yield start
            place += 1


def _cut_from_end(token: Token, pattern: re.Pattern[str]) -> str:
    source, match = source_of(token.markup), pattern.search(token.text)
    if not match or not source.endswith(match[0]):
        return ""
    token.text, token.markup = token.text[: match.start()], [source.removesuffix(match[0])]
    return match[0]


def _cut_from_start(token: Token, pattern: re.Pattern[str]) -> str:
    source, match = source_of(token.markup), pattern.match(token.text)
    if not match or not source.startswith(match[0]):
        return ""
    token.text, token.markup = token.text[match.end() :], [source.removeprefix(match[0])]
    return match[0]
