"""The settings at the top of a Markdown file. Only the values that a reader sees are translated."""

import json
import re
from collections.abc import Iterator
from functools import partial

import yaml

from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.documents.passages import Markup, Parts, passage
from nmt_cli.text.segment import Segment

_SEEN_KEYS = ("title", "subtitle", "description", "summary", "excerpt")
# A rule may start a file too, so YAML must begin with a key or a comment that a key follows.
_YAML = re.compile(
    r"""---[ \t]*\n(?P<yaml>(?:#.*\n|\n)*+[\w"'][\w"'. -]*:\s(?:.*\n)*?)(?:---|\.\.\.)[ \t]*$""",
    re.M,
)
_TOML = re.compile(r"\+\+\+[ \t]*\n(?:.*\n)*?\+\+\+[ \t]*$", re.M)


def count_front_matter_lines(text: str) -> int:
    """The text's lines must end with LF."""
    match = _YAML.match(text) or _TOML.match(text)
    return match[0].count("\n") + 1 if match else 0


def read_front_matter(file: InputFile, lines: list[str]) -> Markup:
    """Takes its lines with their ends, from the first fence to the last. TOML stays as it is."""
    if not lines or lines[0].startswith("+++"):
        return list(lines)
    text = "".join(lines[1:-1])
    markup: Markup = [lines[0]]
    done = 0
    for value in _seen_values(file, text):
        assert value.start_mark and value.end_mark
        start = value.start_mark.index
        source = text[start : value.end_mark.index].rstrip()
        segment = Segment(" ".join(value.value.split()))
        write = partial(_scalar, not value.style)
        markup += [text[done:start], *passage(segment, value.start_mark.line + 2, [source], write)]
        done = start + len(source)
    return [*markup, text[done:], lines[-1]]


def _seen_values(file: InputFile, text: str) -> Iterator[yaml.ScalarEvent]:
    """Reads events and builds nothing, so no alias is expanded and no tag runs code."""
    depth, key, is_value = 0, "", False
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                if not is_value:
                    key = event.value if isinstance(event, yaml.ScalarEvent) else ""
                elif isinstance(event, yaml.ScalarEvent) and key in _SEEN_KEYS and _is_text(event):
                    yield event
                is_value = not is_value
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_NESTING and event.start_mark:
                raise file.too_deep(event.start_mark.line + 2)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        fault = "the front matter is not valid YAML. Put a value with a colon in quotes."
        raise file.error(mark.line + 2 if mark else 1, fault) from None


def _is_text(value: yaml.ScalarEvent) -> bool:
    return not value.anchor and not value.tag and (bool(value.style) or _reads_as_text(value.value))


def _reads_as_text(plain: str) -> bool:
    """Without quotes, "no" is a truth value and "2024" a number."""
    return yaml.resolver.Resolver().resolve(yaml.ScalarNode, plain, (True, False)).endswith(":str")


def _scalar(was_plain: bool, parts: Parts) -> str:
    text = "".join(map(str, parts)).strip()
    if was_plain and re.fullmatch(r"\w[^:#]*", text) and _reads_as_text(text):
        return text
    return json.dumps(text, ensure_ascii=False)
