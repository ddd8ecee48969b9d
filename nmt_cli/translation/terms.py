"""The terms stage: finding the words that a model wrote in the place of a glossary's terms."""

from collections.abc import Sequence

import numpy as np

from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.text.segment import Span
from nmt_cli.text.words import SPACED_WORD, WORD
from nmt_cli.translation.attribution import Attribution
from nmt_cli.translation.glossary import Term
from nmt_cli.translation.records import Output, Sentence, StandIn
from nmt_cli.translation.review import listed
from nmt_cli.translation.term_edits import Trace, capitalised_like, put_in_terms

_NONSENSE = "Zorbax"  # If a term were just left out, the model would guess it from the rest.


def enforce_terms(sentences: Sequence[Sentence], attribution: Attribution) -> None:
    """A term's word attends to the term, and grows unlikely with nonsense in the term's place."""
    cases, pairs, pairs_with_nonsense = [], [], []
    for sentence in sentences:
        if not sentence.terms:
            continue
        if _is_one_term(sentence):
            _write_term_alone(sentence)
            continue
        for output in sentence.outputs:
            cases.append((sentence, output))
            pairs.append(attribution.encode(sentence, sentence.text, output.text))
            for term in sentence.terms:
                altered = sentence.text[: term.start] + _NONSENSE + sentence.text[term.end :]
                pairs_with_nonsense.append(attribution.encode(sentence, altered, output.text))

    forced = attribution.forced
    log_probs_with_nonsense = iter(forced.log_probs(pairs_with_nonsense))
    for (sentence, output), pair, log_probs, attention in zip(
        cases, pairs, forced.log_probs(pairs), forced.alignments(pairs), strict=True
    ):
        words = [word for word in WORD.finditer(output.text) if not TOKEN.match(word[0])]
        owners = attribution.membership(pair[1], output.text, [word.end() for word in words])
        traces = []
        for term in sentence.terms:
            ends = [term.start, term.end, len(sentence.text)]
            on_term = attribution.attention_by_word(sentence, pair, attention, ends, owners)[:, 1]
            loss_by_piece = (log_probs - next(log_probs_with_nonsense))[:-1]
            loss = np.maximum(loss_by_piece @ owners, 0)
            # After "New", a copied "York" is likely whatever the source says.
            term_words = WORD.findall(sentence.text[term.start : term.end])
            loss[[word[0] in term_words for word in words]] = loss.max(initial=0)
            # Attention alone still counts, for a word that the rest of the sentence gives away.
            weights = on_term * (1 + loss)
            traces.append(Trace(term, _most_words(term, sentence), weights))
        output.text, guessed = put_in_terms(output.text, words, traces)
        guessed += targets_outside_their_tags(sentence, output)
        if guessed:
            output.warnings.append(f"the place of {listed(guessed)} is a guess")


def targets_outside_their_tags(sentence: Sentence, output: Output) -> list[str]:
    """Finds the terms that the source has within a pair of tags, and the translation has not.

    A model may write a word twice, as in "ein Fahrrad [Fahrrad]". The term then takes the place of
    the first, because the second follows from the first whatever the source says.
    """
    in_source = _between_tags(sentence.text, list(sentence.tokens))
    in_output = _between_tags(output.text, output.spans)
    return [
        term.target
        for term in sentence.terms
        for opening, inside in in_output.items()
        if in_source[opening].start <= term.start < in_source[opening].stop
        and term.target.casefold() not in output.text[inside].casefold()
    ]


def _between_tags(text: str, spans: Sequence[Span]) -> dict[Span, slice]:
    """Maps each opening tag to what its pair encloses. `spans` are those of the text's tokens."""
    tokens = dict(zip(spans, TOKEN.finditer(text), strict=True))
    return {
        span: slice(token.end(), tokens[span.partner].start())
        for span, token in tokens.items()
        if span.opens and span.partner in tokens
    }


def _is_one_term(sentence: Sentence) -> bool:
    """Tells whether only punctuation and spans stand beside a term."""
    term = sentence.terms[0]
    rest = sentence.text[: term.start] + sentence.text[term.end :]
    return not any(map(str.isalnum, rest))


def _write_term_alone(sentence: Sentence) -> None:
    """The glossary has the whole translation, where a model would make a sentence of it."""
    text, term = sentence.text, sentence.terms[0]
    target = capitalised_like(text[term.start : term.end], term.target)
    translation = text[: term.start] + target + text[term.end :]
    carried = [
        StandIn(*token.span(), token[0], span)
        for token, span in zip(TOKEN.finditer(text), sentence.tokens, strict=True)
    ]
    sentence.outputs = [
        Output(translation, output.score, carried=carried) for output in sentence.outputs
    ]


def _most_words(term: Term, sentence: Sentence) -> int:
    """Counts the words that the model may have written for a term."""
    source_words = SPACED_WORD.findall(sentence.text[term.start : term.end])
    return max(len(source_words), len(SPACED_WORD.findall(term.target)))
