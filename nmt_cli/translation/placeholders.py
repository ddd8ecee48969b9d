"""From a sentence's spans to placeholder tokens, and from the tokens in its translation back."""

from collections import defaultdict, deque
from collections.abc import Mapping

from nmt_cli.text.lines import normalize
from nmt_cli.text.placeholder_tokens import (
    TOKEN,
    normalize_around_tokens,
    replace_spans,
    single_spaced,
    tokens_for,
)
from nmt_cli.text.segment import Kind, Segment, Span
from nmt_cli.text.spans import find_spans, first_span
from nmt_cli.text.words import starts_with_word
from nmt_cli.translation.records import Sentence
from nmt_cli.translation.spelling import Respeller

_LOOKAHEAD = 40  # So many characters after a span show whether it would run on into them.


def protect(sentence: Sentence, respell: Respeller) -> None:
    """The protect stage: sets the text that the model gets, with a token for each span."""
    start, end, _ = sentence.extent
    if not sentence.segment.spans_within(start, end):
        sentence.text = normalize(respell(sentence.segment.text[start:end]))
        return
    own = Segment.of(sentence.segment.parts(start, end))
    for span in own.spans:
        # A tag whose partner is elsewhere must keep its order, so that the segment still nests.
        if span.kind == Kind.TAG and span.partner is None:
            span.in_order = True
    sentence.tokens = tokens_for(own.spans)
    sentence.text = normalize_around_tokens(respell(replace_spans(own.text, sentence.tokens)))


def spans_in_order(
    text: str, tokens: Mapping[Span, str], allow_empty_pairs: bool = False
) -> list[Span] | None:
    """Returns the span of each token in a translation, or None if the tokens are wrong.

    Each must come once, within the same tags as in the source, and in order if its span says so.
    """
    waiting = _by_token_and_enclosing_tag(tokens)
    found: list[Span] = []
    open_tags: list[Span] = []
    previous_end = 0
    for match in TOKEN.finditer(text):
        opening = open_tags[-1] if open_tags else None
        if opening and opening.partner and tokens[opening.partner] == match[0]:
            is_empty = found[-1] is opening and not text[previous_end : match.start()].strip()
            if is_empty and opening.end < opening.partner.start and not allow_empty_pairs:
                return None
            found.append(opening.partner)
            open_tags.pop()
        elif queue := waiting[match[0], opening]:
            found.append(queue.popleft())
            if found[-1].opens:
                open_tags.append(found[-1])
        else:
            return None
        previous_end = match.end()
    ordered = [span.start for span in found if span.in_order]
    return found if len(found) == len(tokens) and ordered == sorted(ordered) else None


def _by_token_and_enclosing_tag(
    tokens: Mapping[Span, str],
) -> dict[tuple[str, Span | None], deque[Span]]:
    groups: dict[tuple[str, Span | None], deque[Span]] = defaultdict(deque)
    enclosing: list[Span | None] = [None]
    for span, token in tokens.items():
        if span.closes:
            enclosing.pop()
            continue
        groups[token, enclosing[-1]].append(span)
        if span.opens:
            enclosing.append(span)
    return groups


def without_invented_spans(text: str) -> str:
    """Removes a model's own placeholders and tags, which would come on top of the true ones."""
    while spans := find_spans(text):
        text = replace_spans(text, {span: "".join(TOKEN.findall(span.text)) for span in spans})
    return single_spaced(text)


def restore(text: str, sentence: Sentence) -> list[str | Span]:
    """Returns a translation's parts, with the segment's spans in the place of their tokens."""
    if not sentence.tokens:
        return [text]
    spans = spans_in_order(text, sentence.tokens, allow_empty_pairs=True)
    assert spans is not None, "The check and the repair leave no wrong tokens."
    *texts, following = TOKEN.split(text)
    # The parts are collected backwards, because a span may run on into what follows it.
    parts: list[str | Span] = [following]
    for before, copy in zip(reversed(texts), reversed(spans), strict=True):
        span = copy.source
        assert span is not None
        left, right = _spaces_around(span, before, following, sentence.segment.text)
        parts += [right, span, before + left]
        following = (before + left + span.text + right + following)[:_LOOKAHEAD]
    return parts[::-1]


def _spaces_around(span: Span, before: str, after: str, source: str) -> tuple[str, str]:
    """Sets a span off from a word that it would run into, unless the source has it so."""
    if span.kind == Kind.TAG:
        return "", ""
    left = right = False
    is_markup = span.is_guessed and span.text.startswith(("<", "&"))
    if not is_markup:
        source_before = source[span.start - 1 : span.start]
        source_after = source[span.end : span.end + 1]
        left = starts_with_word(before[-1:]) and not starts_with_word(source_before)
        right = starts_with_word(after) and not starts_with_word(source_after)
    if span.is_guessed:  # Whoever reads the translation must find the same span in it.
        left |= bool(before) and first_span(before[-1] + span.text) != span.text
        right |= first_span(span.text + after[:_LOOKAHEAD]) != span.text
    return " " if left else "", " " if right else ""
