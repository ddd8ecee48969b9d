"""Translating sentences so that their spans and their glossary terms come through."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.engine import Engine, Key, Search
from nmt_cli.decoding.forced import ForcedPass, Pair
from nmt_cli.decoding.search import Hypothesis, length_limit
from nmt_cli.text.spans import MARK, Span, normalize_marked, spaces_last, spaces_outside
from nmt_cli.text.words import SPACED_WORD, WORD
from nmt_cli.translation.glossary import Suspect, Term, missing_terms, put_in_terms
from nmt_cli.translation.placeholders import place_marks, spans_in_order, without_spans
from nmt_cli.translation.repetition import without_loops
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.membership import membership

AT_LIMIT = "the translation reached the length limit, and may be cut short"
_LOOPED = "the model repeated itself, and the repeats were removed"
_NONSENSE = "Zorbax"  # where a word is just left out, a model guesses it


@dataclass(eq=False)
class Source:
    """A sentence as the model gets it."""

    text: str  # normalised, with marks
    key: Key
    marks: dict[Span, str] = field(default_factory=dict)
    terms: list[Term] = field(default_factory=list)
    prefix: tuple[int, ...] = ()  # a multilingual model's tag for the target language


@dataclass
class Draft:
    text: str  # with the source's marks
    score: float
    warning: str | None = None


class SentenceTranslator:
    def __init__(
        self, engine: Engine, forced: ForcedPass, vocabulary: Vocabulary, carries_spans: bool
    ) -> None:
        self.engine, self.forced, self.vocabulary = engine, forced, vocabulary
        self.carries_spans = carries_spans

    def __call__(self, sources: Sequence[Source], search: Search) -> list[list[Draft]]:
        """Each source's drafts, best first. Every draft has all the marks and all the terms."""
        marked = [source for source in sources if source.marks] if self.carries_spans else []
        drafts = self._carry_marks(marked, search) if marked else {}
        plain = [source for source in sources if source not in drafts]
        drafts |= self._search(plain, [_unmarked(source.text) for source in plain], search)
        self._place_marks([(s, draft) for s in plain if s.marks for draft in drafts[s]])
        self._put_in_terms([(s, draft) for s in sources if s.terms for draft in drafts[s]])
        return [drafts[source] for source in sources]

    def _carry_marks(self, sources: list[Source], search: Search) -> dict[Source, list[Draft]]:
        """For the sources whose marks the model itself gets right, in enough hypotheses."""
        spare = search.n_best if search.sampling else search.config.beam_size
        texts = [spaces_last(source.text) for source in sources]
        found = self._search(sources, texts, replace(search, n_best=spare, with_marks=True))
        sound = {
            source: [draft for draft in drafts if spans_in_order(draft.text, source.marks)]
            for source, drafts in found.items()
        }
        count = search.n_best
        return {source: drafts[:count] for source, drafts in sound.items() if len(drafts) >= count}

    def _search(
        self, sources: list[Source], texts: list[str], search: Search
    ) -> dict[Source, list[Draft]]:
        encoded = list(map(_fed, sources, self.vocabulary.encode_as_is(texts)))
        found = self.engine.search(encoded, search, [source.key for source in sources])
        return {
            source: [self._draft(source, pieces, each, search) for each in hypotheses]
            for source, pieces, hypotheses in zip(sources, encoded, found, strict=True)
        }

    def _draft(self, source: Source, fed: list[int], found: Hypothesis, search: Search) -> Draft:
        pieces, warning = without_loops(found.pieces, fed, self.vocabulary), None
        if len(found.pieces) == length_limit(len(fed), search.config):
            warning = AT_LIMIT
        if len(pieces) < len(found.pieces):
            warning = f"{warning}; {_LOOPED}" if warning else _LOOPED
        if not source.marks:
            return Draft(self.vocabulary.decode(pieces), found.score, warning)
        text = spaces_outside(self.vocabulary.decode_as_is(pieces))
        return Draft(without_spans(normalize_marked(text)), found.score, warning)

    def _place_marks(self, jobs: list[tuple[Source, Draft]]) -> None:
        pairs = [self._pair(source, _unmarked(source.text), draft.text) for source, draft in jobs]
        for (source, draft), pair, weights in zip(
            jobs, pairs, self.forced.alignments(pairs), strict=True
        ):
            ends = [*(mark.start() for mark in MARK.finditer(source.text)), len(source.text)]
            words = self._parts(pair[1], draft.text, [w.end() for w in WORD.finditer(draft.text)])
            by_word = self._attention(source, pair, weights, ends, words)
            draft.text = place_marks(source.text, draft.text, by_word)

    def _put_in_terms(self, jobs: list[tuple[Source, Draft]]) -> None:
        """A term's word looks at the term, and grows unlikely with nonsense in its place."""
        cases, pairs, altered = [], [], []
        for source, draft in jobs:
            missing, taken = missing_terms(source.terms, draft.text)
            if missing:
                cases.append((source, draft, missing, taken))
                text, target = source.text, _unmarked(draft.text)
                pairs.append(self._pair(source, _unmarked(text), target))
                others = (text[: term.start] + _NONSENSE + text[term.end :] for term in missing)
                altered += [self._pair(source, _unmarked(other), target) for other in others]
        without = iter(self.forced.log_probs(altered))
        found = zip(pairs, self.forced.log_probs(pairs), self.forced.alignments(pairs), strict=True)
        for (source, draft, missing, taken), (pair, whole, weights) in zip(
            cases, found, strict=True
        ):
            words = [word for word in WORD.finditer(draft.text) if not MARK.match(word[0])]
            owners = self._parts(pair[1], draft.text, [word.end() for word in words])
            suspects = []
            for term in missing:
                ends = [term.start, term.end, len(source.text)]
                look = self._attention(source, pair, weights, ends, owners)[:, 1]
                loss = np.maximum((whole - next(without))[:-1] @ owners, 0)
                # After "New", a copied "York" is likely whatever the source says.
                own = WORD.findall(source.text[term.start : term.end])
                loss[[word[0] in own for word in words]] = loss.max(initial=0)
                suspects.append(Suspect(term, _most_words(term, source), look * (1 + loss)))
            draft.text = put_in_terms(draft.text, words, taken, suspects)

    def _attention(
        self, source: Source, pair: Pair, weights: np.ndarray, ends: list[int], words: np.ndarray
    ) -> np.ndarray:
        """[words of the translation, parts of the source that end at these offsets]."""
        skip = len(source.prefix)
        parts = self._parts(pair[0][skip:], source.text, ends)
        return words.T @ weights[:, skip:] @ parts / np.maximum(words.sum(0), 1)[:, None]

    def _parts(self, pieces: list[int], marked: str, ends: list[int]) -> np.ndarray:
        """As `membership`, of the pieces of a text without its marks."""
        plain_ends = [len(_unmarked(marked[:end])) for end in ends] or [0]
        return membership(pieces, _unmarked(marked), plain_ends, self.vocabulary)[:, : len(ends)]

    def _pair(self, source: Source, text: str, translation: str) -> Pair:
        [pieces] = self.vocabulary.encode([text])
        [target] = self.vocabulary.encode([translation], as_target=True)
        return _fed(source, pieces), target[: MAX_POSITIONS - 1]


def _fed(source: Source, pieces: list[int]) -> list[int]:
    return [*source.prefix, *pieces][: MAX_POSITIONS - 1]


def _unmarked(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip(" ")
    return " ".join(filter(None, MARK.sub("", text).split(" ")))


def _most_words(term: Term, source: Source) -> int:
    """That the model may have written for a term."""
    return max(
        len(SPACED_WORD.findall(text)) for text in (source.text[term.start : term.end], term.target)
    )
