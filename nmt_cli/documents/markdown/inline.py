"""Markdown's inline markup as the HTML that it stands for, with its own source text."""

import re
from collections.abc import Iterator
from functools import partial

from markdown_it.token import Token as MarkdownToken

from nmt_cli.documents.html.tokens import Token, Type, tokenize
from nmt_cli.documents.markdown.parser import References, parse_inline
from nmt_cli.documents.markdown.writing import image_description
from nmt_cli.documents.passages import Markup, passage
from nmt_cli.text.segment import Segment

# The parser takes these for text. A link's definition may be in another file, as with a
# chapter of a book, and a number in brackets is a citation.
_BRACKETS = re.compile(
    r"(?P<opening>!?\[)(?P<text>[^\[\]]+)(?P<closing>\]\[[^\[\]]+\])"
    r"|(?P<citation>\[\d[\d, –-]*\])|\[\[[^\[\]]+\]\]"
)


def inline_tokens(content: str, line: int, references: References) -> list[Token]:
    """The tokens' markup, joined, renders as the content does, though it may be spelled anew."""
    tokens: list[Token] = []
    is_in_address = False
    for parsed in parse_inline(content, references):
        source = parsed.meta.get("source", parsed.markup)
        if parsed.markup == "autolink":  # It is an address in angle brackets.
            is_in_address = parsed.type == "link_open"
            if not is_in_address:
                tokens.append(Token(Type.PLACEHOLDER, [source], line))
        elif not is_in_address:
            tokens += _converted(parsed, source, line)
        line += 1 if parsed.type.endswith("break") else 0
    return tokens


def _converted(parsed: MarkdownToken, source: str, line: int) -> Iterator[Token]:
    match parsed.type:
        case "text":
            yield from _with_brackets(parsed.content, line)
        case "text_special":
            yield Token(Type.TEXT, [source], line, text=parsed.content)
        case "softbreak":
            yield _text("\n", line)
        case "hardbreak":
            yield Token(Type.BREAK, ["\\\n" if source else "  \n"], line)
        case "image":
            yield Token(Type.PLACEHOLDER, _image(parsed, line), line)
        case "html_inline" if not source.startswith(("<!", "<?")):
            yield from tokenize(source, line)
        case "html_inline" | "footnote_ref":
            yield Token(Type.UNSEEN, [source], line)
        case _:
            yield _tag(parsed, line) if parsed.nesting else Token(Type.PLACEHOLDER, [source], line)


def _tag(parsed: MarkdownToken, line: int) -> Token:
    type = Type.START if parsed.nesting > 0 else Type.END
    if parsed.tag == "a":
        return Token(type, ["[" if type is Type.START else _after_label(parsed)], line, "a")
    # Emphasis is named by its sign, so that it never pairs with an HTML tag.
    return Token(type, [parsed.markup], line, parsed.markup)


def _text(text: str, line: int) -> Token:
    return Token(Type.TEXT, [text], line, text=text)


def _with_brackets(text: str, line: int) -> Iterator[Token]:
    done = 0
    for match in _BRACKETS.finditer(text):
        yield _text(text[done : match.start()], line)
        if match["text"]:
            yield Token(Type.START, [match["opening"]], line, "[")
            yield _text(match["text"], line)
            yield Token(Type.END, [match["closing"]], line, "[")
        else:
            yield Token(Type.UNSEEN if match["citation"] else Type.PLACEHOLDER, [match[0]], line)
        done = match.end()
    if done < len(text):
        yield _text(text[done:], line)


def _after_label(parsed: MarkdownToken) -> str:
    """In [text] and [text][], the text also names the definition. A translation must say which."""
    source, label = parsed.meta["source"], parsed.meta["label"]
    rest = source[source.index("[") + 1 + len(label) :]
    return f"][{label}]" if rest in ("]", "][]") else rest


def _image(parsed: MarkdownToken, line: int) -> Markup:
    description = Segment(" ".join(_plain_text(parsed).split()))
    write = partial(image_description, _after_label(parsed))
    return passage(description, line, [parsed.meta["source"]], write)


def _plain_text(parsed: MarkdownToken) -> str:
    if parsed.type == "image":
        return "".join(map(_plain_text, parsed.children or []))
    return " " if parsed.type.endswith("break") else parsed.content
