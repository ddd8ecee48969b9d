"""The terms stage: finding the words that a model wrote in the place of a glossary's terms."""

from collections.abc import Sequence

import numpy as np

from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.text.words import SPACED_WORD, WORD
from nmt_cli.translation.attribution import Attribution
from nmt_cli.translation.glossary import Suspect, Term, missing_terms, put_in_terms
from nmt_cli.translation.records import Sentence

_NONSENSE = "Zorbax"  # If a term were just left out, the model would guess it from the rest.


def enforce_terms(sentences: Sequence[Sentence], attribution: Attribution) -> None:
    """A term's word attends to the term, and grows unlikely with nonsense in the term's place."""
    cases, pairs, pairs_with_nonsense = [], [], []
    for sentence in sentences:
        for output in sentence.outputs if sentence.terms else ():
            missing, taken = missing_terms(sentence.terms, output.text)
            if missing:
                cases.append((sentence, output, missing, taken))
                pairs.append(attribution.encode(sentence, sentence.text, output.text))
            for term in missing:
                altered = sentence.text[: term.start] + _NONSENSE + sentence.text[term.end :]
                pairs_with_nonsense.append(attribution.encode(sentence, altered, output.text))

    forced = attribution.forced
    log_probs_with_nonsense = iter(forced.log_probs(pairs_with_nonsense))
    for (sentence, output, missing, taken), pair, log_probs, attention in zip(
        cases, pairs, forced.log_probs(pairs), forced.alignments(pairs), strict=True
    ):
        words = [word for word in WORD.finditer(output.text) if not TOKEN.match(word[0])]
        owners = attribution.membership(pair[1], output.text, [word.end() for word in words])
        suspects = []
        for term in missing:
            ends = [term.start, term.end, len(sentence.text)]
            on_term = attribution.attention_by_word(sentence, pair, attention, ends, owners)[:, 1]
            loss_by_piece = (log_probs - next(log_probs_with_nonsense))[:-1]
            loss = np.maximum(loss_by_piece @ owners, 0)
            # After "New", a copied "York" is likely whatever the source says.
            term_words = WORD.findall(sentence.text[term.start : term.end])
            loss[[word[0] in term_words for word in words]] = loss.max(initial=0)
            # Attention alone still counts, for a word that the rest of the sentence gives away.
            blame = on_term * (1 + loss)
            suspects.append(Suspect(term, _most_words(term, sentence), blame))
        output.text = put_in_terms(output.text, words, taken, suspects)


def _most_words(term: Term, sentence: Sentence) -> int:
    """Counts the words that the model may have written for a term."""
    source_words = SPACED_WORD.findall(sentence.text[term.start : term.end])
    return max(len(source_words), len(SPACED_WORD.findall(term.target)))
