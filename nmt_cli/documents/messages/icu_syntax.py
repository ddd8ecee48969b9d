"""Parsing an ICU message into text, arguments and choices, each as it was written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_QUOTED = re.compile(r"(''|'[{}](?:[^']|'')*+'?)")
_QUOTED_IN_PLURAL = re.compile(r"(''|'[{}#](?:[^']|'')*+'?)")


@dataclass(frozen=True)
class Argument:
    text: str  # It is kept as it was written. Quoted syntax, such as '{', is kept so too.


@dataclass(frozen=True)
class Count:
    """The # of a plural."""

    name: str


@dataclass(frozen=True)
class Choice:
    name: str
    kind: str
    offset: int
    head: str  # It reaches from the opening brace to the first selector.
    gap: str  # It stands between a selector and its text.
    options: dict[str, list["Part"]]
    texts: dict[str, str]


Part = str | Argument | Count | Choice


def parse_message(message: str) -> list[Part]:
    """Raises `SyntaxError` for text that is no ICU message."""
    from pyicumessageformat import Parser

    try:
        nodes = Parser({"include_indices": True}).parse(message)
    except ValueError:  # The parser lets this through for an offset that is no number.
        raise SyntaxError("An offset is no number.") from None
    return _read(message, nodes, 0, in_plural=False)[0]


def _read(message: str, nodes: list[Any], start: int, in_plural: bool) -> tuple[list[Part], int]:
    """Returns the parts and their end. The parser gives positions only for arguments."""
    parts: list[Part] = []
    for node in nodes:
        if isinstance(node, str):
            end = _end_of_text(message, start, in_plural)
            parts += _unquoted(message[start:end], in_plural)
            start = end
            continue
        start = node["end"]
        if "options" in node:
            parts.append(_read_choice(message, node))
        elif node.get("hash"):
            parts.append(Count(node["name"]))
        else:
            parts.append(Argument(message[node["start"] : node["end"]]))
    return parts, start


def _read_choice(message: str, node: dict[str, Any]) -> Choice:
    options: dict[str, list[Part]] = {}
    texts = {}
    done, head, gap = node["start"] + 1, "", ""
    for selector, nodes in node["options"].items():
        opening = message.find("{", done, node["end"])
        before = message[done:opening].rstrip()
        if opening < 0 or not before.endswith(selector):
            raise SyntaxError("A selector comes twice.")
        if not options:
            head = "{" + before.removesuffix(selector)
            gap = message[done + len(before) : opening]
        options[selector], end = _read(message, nodes, opening + 1, node["type"] != "select")
        texts[selector], done = message[opening + 1 : end], end + 1
    if message[done : node["end"]].strip() != "}":
        raise SyntaxError("A selector comes twice.")
    return Choice(node["name"], node["type"], node.get("offset", 0), head, gap, options, texts)


def _end_of_text(message: str, start: int, in_plural: bool) -> int:
    quoted, syntax = (_QUOTED_IN_PLURAL, "{}#") if in_plural else (_QUOTED, "{}")
    text = re.compile(rf"(?:{quoted.pattern}|[^{syntax}])*").match(message, start)
    assert text is not None
    return text.end()


def _unquoted(written: str, in_plural: bool) -> Iterator[Part]:
    pieces = (_QUOTED_IN_PLURAL if in_plural else _QUOTED).split(written)
    for number, piece in enumerate(pieces):
        is_quoted = number % 2 == 1
        if piece == "''":
            yield "'"
        elif is_quoted and piece.count("'") % 2:
            raise SyntaxError("An apostrophe quotes the rest of the message.")
        elif piece:
            yield Argument(piece) if is_quoted else piece
