"""The check stage: whether a sentence's outputs have all that must survive."""

from collections.abc import Sequence

from nmt_cli.decoding.engine import SearchSettings
from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.text.segment import Span
from nmt_cli.translation.literals import Literal, Literals
from nmt_cli.translation.records import Output, Sentence


def check(sentence: Sentence, literals: Literals, settings: SearchSettings) -> bool:
    """Keeps the best outputs that pass, if there are enough of them.

    Each must have all stand-ins. Only the first must have all literals, so that the n best begin
    with the one best, and the others get a warning.
    """
    if not sentence.stand_ins and not sentence.literals:
        return True
    passed = [output for output in sentence.outputs if carries_stand_ins(output, sentence)]
    while passed and lost_literals(passed[0], sentence, literals):
        del passed[0]
    if len(passed) < settings.n_best:
        return False
    sentence.outputs = passed[: settings.n_best]
    return True


def lost_literals(output: Output, sentence: Sentence, literals: Literals) -> list[Literal]:
    text = output.text.upper() if sentence.in_capitals else output.text
    return literals.lost(sentence.literals, sentence.text, text)


def carries_stand_ins(output: Output, sentence: Sentence) -> bool:
    shown = [stand_in for stand_in in sentence.stand_ins if stand_in.shown]
    if output.has_surplus or len(output.carried) < len(shown):
        return False
    source_order = [stand_in.span for stand_in in shown if stand_in.span]
    return is_well_formed(output.spans, source_order) and not _has_emptied_pair(output)


def is_well_formed(spans: Sequence[Span], source_order: Sequence[Span]) -> bool:
    """Tells whether each span is within the same tags as in the source, and in order if it must."""
    ordered = [span.start for span in spans if span.in_order]
    return ordered == sorted(ordered) and enclosing_tags(spans) == enclosing_tags(source_order)


def enclosing_tags(spans: Sequence[Span]) -> dict[Span, Span | None] | None:
    """Maps each span to the opening tag around it. If the tags do not nest, it returns None."""
    enclosing: dict[Span, Span | None] = {}
    open_tags: list[Span | None] = [None]
    for span in spans:
        if span.closes and open_tags.pop() is not span.partner:
            return None
        enclosing[span] = open_tags[-1]
        if span.opens:
            open_tags.append(span)
    return enclosing


def _has_emptied_pair(output: Output) -> bool:
    spans, texts_after = output.spans, TOKEN.split(output.text)[1:]
    for span, following, text in zip(spans, spans[1:], texts_after, strict=False):
        if span.partner is following and span.end < following.start and not text.strip():
            return True
    return False
