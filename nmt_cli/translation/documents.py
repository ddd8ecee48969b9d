"""From a parsed document to its translation: the memory first, and each other segment once."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.text.segment import Segment, Span
from nmt_cli.text.spans import with_guessed_placeholders, without_guesses
from nmt_cli.text.windows import parts_of
from nmt_cli.translation.core import TranslatorCore, memory_in
from nmt_cli.translation.memory import Memory
from nmt_cli.translation.options import Options
from nmt_cli.translation.records import TranslatedSegment
from nmt_cli.translation.search_settings import hypotheses_per_sentence
from nmt_cli.translation.summary import Review, Summary
from nmt_cli.translation.translator import Translator, core_of


def translate_document(
    translator: Translator,
    document: Document,
    format: str,
    options: Mapping[str, Any],
    reporter: Reporter = SILENT,
) -> tuple[bytes, Summary]:
    """Returns the translated file. `options` are those of `Translator.translate`."""
    core = core_of(translator)
    checked = core.checked(options)
    targets = dict(_whole_entries(document, memory_in(checked)))
    segments = {
        unit: with_guessed_placeholders(unit.segment) if unit.guess_placeholders else unit.segment
        for unit in document.units
        if unit not in targets
    }
    firsts: dict[Hashable, Unit] = {}
    first_of = {unit: firsts.setdefault(_identity(each), unit) for unit, each in segments.items()}
    distinct = {unit: segments[unit] for unit in firsts.values()}
    results = dict(_translate_in_parts(core, distinct, checked, reporter))
    for unit, first in first_of.items():
        result = results[first]
        translation = _with_spans_of(segments[unit], result.target, segments[first])
        if unit.guess_placeholders:
            translation = without_guesses(translation)
        targets[unit] = Target(translation, unit.warnings + result.warnings, result.is_from_memory)

    summary = Summary(translator.languages, format)
    for unit in document.units:
        if targets[unit].is_approved:
            summary.from_memory += 1
        elif segments[unit].has_words() and first_of[unit] is unit:
            summary.from_model += 1
        elif segments[unit].has_words():
            summary.repeated += 1
        if warnings := targets[unit].warnings:
            summary.to_review.append(Review(unit.place, "; ".join(warnings)))
    return document.write(targets), summary


def _whole_entries(document: Document, memory: Memory | None) -> Iterator[tuple[Unit, Target]]:
    """A catalogue's string is taken whole, with its own plurals and its accelerator."""
    if memory is None:
        return
    for unit in document.units:
        if unit.entry is None:
            continue
        if (earlier := memory.by_key(unit.entry)) is not None:
            yield unit, Target(Segment(earlier), is_approved=True, is_whole_entry=True)
        elif not unit.entry.is_xml and (found := memory.whole_text(unit.entry.content)):
            # What is doubtful about one branch of a message is settled by the whole message.
            doubts = unit.warnings if unit.segment.text == unit.entry.content else ()
            warnings = doubts + found.warnings
            yield unit, Target(found.target, warnings, is_approved=True, is_whole_entry=True)


def _translate_in_parts(
    core: TranslatorCore,
    segments: Mapping[Unit, Segment],
    options: Options,
    reporter: Reporter,
) -> Iterator[tuple[Unit, TranslatedSegment]]:
    """Parts keep a long document's progress in view. It is counted in characters."""
    units, texts = list(segments), [segment.text for segment in segments.values()]
    size = core.setup.characters_per_part(hypotheses_per_sentence(options))
    done, total = 0, sum(map(len, texts))
    for part in parts_of(texts, size, by_length=True):
        reporter.progress("Translating", done, total)
        own = [units[index] for index in part]
        found = core.translate([segments[unit] for unit in own], options)
        yield from ((unit, best[0]) for unit, best in zip(own, found, strict=True))
        done += sum(len(texts[index]) for index in part)
    reporter.progress("Translating", total, total)


def _identity(segment: Segment) -> Hashable:
    """It is the same for two segments that must get the same translation."""
    return segment.text, *(
        (s.start, s.end, s.kind, s.opens, s.closes, s.in_order, s.is_guessed, s.example)
        for s in segment.spans
    )


def _with_spans_of(segment: Segment, translation: Segment, translated: Segment) -> Segment:
    """Turns the translation of an equal segment into that of this one."""
    if segment is translated:
        return translation
    own: dict[Span | None, Span] = dict(zip(translated.spans, segment.spans, strict=True))
    return Segment.of(p if isinstance(p, str) else own[p.source] for p in translation.parts())
