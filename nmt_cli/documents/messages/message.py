"""A string of a program, in any catalogue: its placeholders, markup, plurals and accelerator."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from nmt_cli.documents.document import Entry, Target, Unit
from nmt_cli.documents.messages.accelerators import put_accelerator, take_accelerator
from nmt_cli.documents.messages.escaping import MarkupEscaper
from nmt_cli.documents.messages.icu import BROKEN_CHOICE, CHOICE, IcuMessage
from nmt_cli.documents.messages.plurals import Form
from nmt_cli.text.languages import Languages
from nmt_cli.text.segment import OBJECT, Kind, Segment, Span
from nmt_cli.text.spans import find_spans, is_span

_PRINTF = re.compile(
    r"%%|%(?P<named>\d+\$|\([^()]*\)|<(?!PRI))?[-+#0 ',]*+(?:\d++|\*(?:\d+\$)?)?"
    r"(?:\.(?:\d+|\*(?:\d+\$)?))?(?:hh|ll|[hlLqjzt])?(?:[A-Za-z@]|<PRI\w+>)"
)
_COUNT = re.compile(r"%[\d$',]*[lz]*[diu]|[{(]\s*(?:count|n|num|number)\s*[,})]")
# These are i18next's nested keys, vue-i18n's linked ones, and a browser extension's placeholders.
_REFERENCE = r"\$t\([^()]*\)|(?<!\S)@(?:\.\w+)?:\w+(?:\.\w+)*|\$[A-Za-z_]\w*\$"
# A model would get a space for a control character, or for the one that starts a terminal's code.
_CONTROL = r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
_CODE = re.compile(f"({_REFERENCE}|{_CONTROL})")
_IN_STRING = object()  # It is the `data` of a span that is text to the file's own parser.
_ICU_ARGUMENT = re.compile(r"\{\s*\w+\s*[,}]")
_MASK = re.compile(rf"\{{{OBJECT}(\d+)\}}")


@dataclass(frozen=True)
class Syntax:
    """What the catalogue says about its strings. An ICU plural or select is known in any."""

    is_icu: bool = False
    may_be_icu: bool = False  # A string is ICU if it has an argument in single braces.
    is_printf: bool = False
    doubles_braces: bool = False  # as Python's str.format does
    has_accelerators: bool = False


class Message:
    """The source's spans are those of the file's own parser, and `parts` gives them back."""

    def __init__(
        self,
        source: Segment,
        place: str,
        languages: Languages,
        syntax: Syntax,
        entry: Entry | None = None,
        form: Form | None = None,
    ) -> None:
        warnings = form.warnings if form else ()
        self._source, self._syntax, self._accelerator = source, syntax, None
        self._icu = _read_icu(source, languages, syntax)
        self.units: list[Unit] = []
        if self._icu:
            for segment, selectors, own_warnings, _ in self._icu.branches:
                own_place = f"{place} ({', '.join(selectors)})" if selectors else place
                self.units.append(Unit(segment, own_place, entry, False, warnings + own_warnings))
            return
        if CHOICE.search(source.text):
            warnings += (BROKEN_CHOICE,)
        segment = Segment.of(_with_guesses(source, syntax.is_printf))
        counts = [span for span in segment.spans if _COUNT.search(span.text)]
        if form and len(counts) == 1:
            counts[0].example = form.example
        if syntax.has_accelerators:
            segment, self._accelerator = take_accelerator(segment)
        self.units.append(Unit(segment, place, entry, False, warnings))

    def parts(self, targets: Mapping[Unit, Target]) -> list[str | Span]:
        """Returns the translated string, which is still to be escaped for its file."""
        own = [targets[unit] for unit in self.units]
        if own[0].is_whole_entry:
            return [own[0].segment.text]
        if self._icu:
            text, spans = self._icu.write([target.segment for target in own]), self._source.spans
            pieces = _MASK.split(text) if spans else [text]
            return [spans[int(piece)] if n % 2 else piece for n, piece in enumerate(pieces)]
        translation = own[0].segment
        if self._accelerator:
            translation = put_accelerator(translation, self._accelerator)
        markup = MarkupEscaper(self.units[0].segment, has_entities=own[0].is_approved)
        return list(Segment.of(self._written(part, markup) for part in translation.parts()).parts())

    def text(self, targets: Mapping[Unit, Target]) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.parts(targets))

    def warnings(self, targets: Mapping[Unit, Target]) -> list[str]:
        return list(dict.fromkeys(each for unit in self.units for each in targets[unit].warnings))

    def is_approved(self, targets: Mapping[Unit, Target]) -> bool:
        return all(targets[unit].is_approved for unit in self.units) and not self.warnings(targets)

    def _written(self, part: str | Span, markup: MarkupEscaper) -> str | Span:
        if isinstance(part, Span):
            return part.text if part.is_guessed or part.data is _IN_STRING else part
        if not (self._accelerator and self._accelerator.sign == "&"):
            part = markup.escape(part)
        if self._syntax.is_printf:
            part = part.replace("%", "%%")
        if self._syntax.doubles_braces and markup.bare_signs.isdisjoint("{}"):
            part = part.replace("{", "{{").replace("}", "}}")
        return part


def _read_icu(source: Segment, languages: Languages, syntax: Syntax) -> IcuMessage | None:
    """The file's own spans pass through the message as arguments."""
    has_argument = syntax.may_be_icu and _ICU_ARGUMENT.search(source.text)
    if not (syntax.is_icu or has_argument or CHOICE.search(source.text)):
        return None
    if any(span.partner for span in source.spans):  # As arguments, the two could change places.
        return None
    numbers = {span: number for number, span in enumerate(source.spans)}
    text = "".join(
        part if isinstance(part, str) else f"{{{OBJECT}{numbers[part]}}}" for part in source.parts()
    )
    with suppress(SyntaxError):
        return IcuMessage(text, languages)
    return None


def _with_guesses(source: Segment, is_printf: bool) -> Iterator[str | Span]:
    for part in _with_codes(source):
        if isinstance(part, Span):
            yield part
        elif is_printf:
            yield from _with_directives(part)
        else:
            yield from Segment(part, tuple(find_spans(part))).parts()


def _with_codes(source: Segment) -> Iterator[str | Span]:
    for part in source.parts():
        if isinstance(part, Span):
            yield part
            continue
        first, *rest = _CODE.split(part)
        yield first
        for code, text in zip(rest[::2], rest[1::2], strict=True):
            kind = Kind.TAG if re.match(_CONTROL, code) else Kind.PLACEHOLDER
            yield Span(0, code, kind, data=_IN_STRING)
            yield text


def _with_directives(text: str) -> Iterator[str | Span]:
    """Where printf is sure to read the string, every % starts a directive, however rare."""
    directives = {match.start(): match for match in _PRINTF.finditer(text)}
    within = {place for match in directives.values() for place in range(*match.span())}
    guessed = Segment(text, tuple(span for span in find_spans(text) if span.start not in within))
    done = 0
    for start, directive in directives.items():
        before = guessed.spans_before(start)
        if before and guessed.spans[before - 1].end > start:  # A tag or an address holds it.
            continue
        yield from guessed.parts(done, start)
        if directive[0] == "%%":
            yield "%"
        else:
            in_order, is_usual = not directive["named"], is_span(directive[0])
            yield Span(0, directive[0], in_order=in_order, is_guessed=is_usual, data=_IN_STRING)
        done = directive.end()
    yield from guessed.parts(done)
