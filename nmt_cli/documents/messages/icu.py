"""ICU messages. The text around a plural or a select moves into each of its branches.

So "You have {n, plural, one{# file} other{# files}}." gives the model two whole sentences.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nmt_cli.documents.messages.escaping import MarkupEscaper
from nmt_cli.documents.messages.icu_syntax import Argument, Choice, Count, Part, parse_message
from nmt_cli.documents.messages.plurals import CATEGORIES, Form, plural_forms
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import Segment, Span
from nmt_cli.text.spans import find_spans, is_span

CHOICE = re.compile(r"\{\s*[^\s{},]+\s*,\s*(?:plural|selectordinal|select)\s*,")
BROKEN_CHOICE = "its ICU plural or select does not parse or is too large, so check it"
_MAX_CHOICES = 50
_MAX_BRANCHES = 2000  # Each level of plurals in Arabic makes six times as many.
# Choices in a row multiply. Past this many sentences, the text between them stays where it is.
_MAX_SENTENCES = 100
_IN_PIECES = "it was translated in pieces, around a plural or a select"
_EXACT = re.compile(r"=\d{1,9}")
_MASK = re.compile(r"\{(\d+)\}")

_Path = tuple[tuple[Choice, Form], ...]  # These choices lead to a branch, the outermost first.


class Branch(NamedTuple):
    segment: Segment
    selectors: tuple[str, ...]
    warnings: tuple[str, ...]
    in_plural: bool  # There # stands for the count.


class IcuMessage:
    """Raises `SyntaxError` for text that is no ICU message."""

    def __init__(self, text: str, languages: Languages) -> None:
        self._languages = languages
        self._doubles_apostrophes = "''" in text
        if len(CHOICE.findall(text)) > _MAX_CHOICES:
            raise SyntaxError("The message has too many choices.")
        self._template: list[str | Branch] = []
        self.branches: list[Branch] = []
        for piece in self._lay_out(parse_message(text), ()):
            self._template.append(piece)
            if isinstance(piece, Branch):
                self.branches.append(piece)
                if len(self.branches) > _MAX_BRANCHES:
                    raise SyntaxError("The message has too many branches.")

    def write(self, translations: Sequence[Segment]) -> str:
        """Takes a translation of each branch."""
        waiting = iter(translations)
        return "".join(
            piece if isinstance(piece, str) else self._written(piece, next(waiting))
            for piece in self._template
        )

    def _lay_out(self, parts: list[Part], path: _Path) -> Iterator[str | Branch]:
        """Yields the message's syntax, and a branch in the place of each sentence."""
        places = [place for place, part in enumerate(parts) if isinstance(part, Choice)]
        within = path[-1][0] if path else None
        if not places:
            yield _branch(parts, path)
            return
        # The count less an offset can be written only as #, which a further choice would capture.
        has_offset = within and within.offset and Count(within.name) in parts
        if len(parts) > 1 and (has_offset or self._count_sentences(parts) > _MAX_SENTENCES):
            for start, end in _runs(places, len(parts)):
                for piece in self._lay_out(parts[start:end], path):
                    if isinstance(piece, Branch) and _IN_PIECES not in piece.warnings:
                        piece = piece._replace(warnings=(*piece.warnings, _IN_PIECES))
                    yield piece
            return
        before, choice, after = parts[: places[0]], parts[places[0]], parts[places[0] + 1 :]
        assert isinstance(choice, Choice)
        yield choice.head
        for number, form in enumerate(self._forms(choice)):
            yield f"{' ' if number else ''}{form.category}{choice.gap}{{"
            sentence = [*before, *choice.options[form.source_category], *after]
            yield from self._lay_out(sentence, (*path, (choice, form)))
            yield "}"
        yield "}"

    def _forms(self, choice: Choice) -> list[Form]:
        if choice.kind == "select":
            return [Form(selector, selector) for selector in choice.options]
        exact = [
            Form(
                each,
                each,
                example=int(each[1:]) - choice.offset if _EXACT.fullmatch(each) else None,
            )
            for each in choice.options
            if each not in CATEGORIES
        ]
        counts = [form.example for form in exact if form.example is not None]
        texts = {name: text for name, text in choice.texts.items() if name in CATEGORIES}
        return exact + plural_forms(texts, self._languages, choice.kind == "selectordinal", counts)

    def _count_sentences(self, parts: list[Part]) -> int:
        count = 1
        for part in parts:
            if isinstance(part, Choice):
                counts = {name: self._count_sentences(own) for name, own in part.options.items()}
                count *= sum(counts[form.source_category] for form in self._forms(part))
        return count

    def _written(self, branch: Branch, translation: Segment) -> str:
        parts, markup = list(translation.parts()), MarkupEscaper(branch.segment)
        written: list[str] = []
        for place, part in enumerate(parts):
            if isinstance(part, Span):
                written.append(part.text)
                continue
            part = markup.escape(part)
            if place + 1 < len(parts):
                following = _first_character(parts[place + 1])
            else:
                following = "}" if branch.selectors else ""
            previous = written[-1][-1:] if written else ""
            written.append(self._escaped(part, previous, following, branch.in_plural))
        return "".join(written)

    def _escaped(self, text: str, previous: str, following: str, in_plural: bool) -> str:
        syntax = "{}#" if in_plural else "{}"
        if self._doubles_apostrophes:
            text = text.replace("'", "''")
        else:
            # Flutter would show a doubled apostrophe twice. A curly one means nothing to anyone.
            framed = ("'" if previous == "'" else " ") + text + (following or " ")
            text = re.sub(rf"'(?=['{syntax}])|(?<=['{syntax}])'", "’", framed)[1:-1]
        return re.sub(rf"[{syntax}](?:[{syntax}]|'')*", r"'\g<0>'", text)


def _runs(choices: list[int], length: int) -> Iterator[tuple[int, int]]:
    """Yields the bounds of each choice, and of the parts between two of them."""
    done = 0
    for place in choices:
        if done < place:
            yield done, place
        yield place, place + 1
        done = place + 1
    if done < length:
        yield done, length


def _branch(parts: list[Part], path: _Path) -> Branch:
    plural = path[-1][0] if path and path[-1][0].kind != "select" else None
    segment = _segment(parts, plural)
    examples = {f"{{{choice.name}}}": form.example for choice, form in path if not choice.offset}
    if plural:
        examples["#"] = path[-1][1].example
    for span in segment.spans:
        span.example = examples.get(span.text)
    selectors = tuple(form.category for _, form in path)
    warnings = tuple(dict.fromkeys(warning for _, form in path for warning in form.warnings))
    return Branch(segment, selectors, warnings, in_plural=plural is not None)


def _segment(parts: list[Part], plural: Choice | None) -> Segment:
    """Arguments are masked while spans are guessed, since a tag or a URL may hold one."""
    arguments: list[str] = []
    masked = ""
    for part in parts:
        if isinstance(part, str):
            masked += part
            continue
        masked += f"{{{len(arguments)}}}"
        if isinstance(part, Argument):
            arguments.append(part.text)
        else:
            assert isinstance(part, Count)
            arguments.append("#" if plural and plural.name == part.name else f"{{{part.name}}}")
    found = list(Segment(masked, tuple(find_spans(masked))).parts())
    for span in found:
        if isinstance(span, Span) and _MASK.search(span.text):
            span.text = _MASK.sub(lambda mask: arguments[int(mask[1])], span.text)
            span.is_guessed = is_span(span.text)
    return Segment.of(found)


def _first_character(part: str | Span) -> str:
    return (part if isinstance(part, str) else part.text)[:1]
