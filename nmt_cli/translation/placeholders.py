"""From a sentence's spans to placeholder tokens, and from the tokens in its translation back."""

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
from nmt_cli.translation.gluing import Glued, glue
from nmt_cli.translation.records import Output, Sentence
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
    tokens = tokens_for(own.spans)
    text = TOKEN.sub(" ", own.text)  # A parser's text may hold these control characters itself.
    text = normalize_around_tokens(respell(replace_spans(text, tokens)))
    sentence.text, sentence.tokens = glue(text, tokens)


def without_invented_spans(text: str) -> str:
    """Removes a model's own placeholders and tags, which would come on top of the true ones."""
    while spans := find_spans(text):
        text = replace_spans(text, {span: "".join(TOKEN.findall(span.text)) for span in spans})
    return single_spaced(text)


def restore(output: Output, sentence: Sentence) -> list[str | Span]:
    """Returns a translation's parts, with the segment's spans in the place of their tokens."""
    text = output.text.upper() if sentence.in_capitals else output.text
    if not sentence.tokens:
        return [text]
    *texts, following = TOKEN.split(text)
    # The parts are collected backwards, because a span may run on into what follows it.
    parts: list[str | Span] = [following]
    for before, span in zip(reversed(texts), reversed(output.spans), strict=True):
        if isinstance(span.data, Glued):
            left = " " if starts_with_word(before[-1:]) else ""
            right = " " if starts_with_word(following) else ""
            parts += [right, *reversed(span.data.parts), before + left]
        else:
            assert span.source is not None
            left, right = _spaces_around(span.source, before, following, sentence.segment.text)
            parts += [right, span.source, before + left]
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
