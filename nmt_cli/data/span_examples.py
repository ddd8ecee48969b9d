"""Span examples: pairs with placeholder tokens, from which a model learns to carry spans across."""

import random
from collections import Counter

import regex

from nmt_cli.data.lexicon import AlignedPair
from nmt_cli.text.placeholder_tokens import SLOTS, replace_spans, tokens_for
from nmt_cli.text.segment import Kind, Span
from nmt_cli.text.spans import find_spans

_SPAN_COUNTS = [1, 1, 2, 2, 3, 5]  # One of these is drawn for each example.
_CHANCE_OF_ANOTHER_WORD = 0.6  # That is, within one pair of tags.


def with_tokens_for_own_spans(
    source: str, target: str, rng: random.Random
) -> tuple[str, str] | None:
    """Returns the pair with placeholder tokens, if it has spans and both sides have the same."""
    source_spans = find_spans(source)
    if not source_spans:
        return None
    target_spans = find_spans(target)
    if Counter(map(_identity, source_spans)) != Counter(map(_identity, target_spans)):
        return None
    tokens = tokens_for(source_spans, rng.randrange(SLOTS))
    unused = list(source_spans)
    twins: dict[Span, Span] = {}
    for span in target_spans:
        if span.closes and span.partner:
            twin = twins[span.partner].partner
        else:
            twin = next(each for each in unused if _identity(each) == _identity(span))
            unused.remove(twin)
        assert twin
        twins[span] = twin
    target_tokens = {span: tokens[twin] for span, twin in twins.items()}
    return replace_spans(source, tokens), replace_spans(target, target_tokens)


def _identity(span: Span) -> tuple[bool, bool, str]:
    """A tag counts by its name alone, since a link's target may be translated."""
    return span.opens, span.closes, span.data or span.text


def with_invented_spans(pair: AlignedPair, rng: random.Random) -> tuple[str, str] | None:
    """Puts tags around a few words and their translations, or placeholders in their place."""
    unused = dict(pair.links)
    source_spans: list[Span] = []
    twins: dict[Span, Span] = {}
    count = min(len(unused), rng.choice(_SPAN_COUNTS))
    for first in rng.sample(sorted(unused), count):
        if first not in unused:
            continue
        kind = rng.choice([Kind.PLACEHOLDER, Kind.TAG])
        phrase = _phrase_from(first, unused, rng) if kind == Kind.TAG else [first]
        translation = sorted(unused.pop(place) for place in phrase)
        in_source = _spans_at([pair.source_words[place] for place in phrase], kind)
        in_target = _spans_at([pair.target_words[place] for place in translation], kind)
        source_spans += in_source
        twins.update(zip(in_target, in_source, strict=True))
    if not source_spans:
        return None
    tokens = tokens_for(sorted(source_spans, key=_reading_order), rng.randrange(SLOTS))
    target_tokens = {span: tokens[twins[span]] for span in sorted(twins, key=_reading_order)}
    return replace_spans(pair.source, tokens), replace_spans(pair.target, target_tokens)


def _phrase_from(first: int, links: dict[int, int], rng: random.Random) -> list[int]:
    """Draws a run of source words whose translations stand together too."""
    phrase = [first]
    while phrase[-1] + 1 in links and rng.random() < _CHANCE_OF_ANOTHER_WORD:
        longer = [*phrase, phrase[-1] + 1]
        translation = [links[place] for place in longer]
        if max(translation) - min(translation) >= len(longer):
            break
        phrase = longer
    return phrase


def _spans_at(words: list[regex.Match[str]], kind: Kind) -> list[Span]:
    first, last = words[0], words[-1]
    if kind == Kind.PLACEHOLDER:
        return [Span(first.start(), first[0])]
    opening = Span(first.start(), "", Kind.TAG)
    opening.partner = Span(last.end(), "", Kind.TAG, opening)
    return [opening, opening.partner]


def _reading_order(span: Span) -> tuple[int, bool, bool]:
    """At one place, a closing tag comes first, and then an opening one."""
    return span.start, not span.closes, not span.opens
