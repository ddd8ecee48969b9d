"""The place stage: putting in, by attention, the spans that a translation was made without."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt_cli.text.numbers import set_apart
from nmt_cli.text.placeholder_tokens import TOKEN, single_spaced, without_tokens
from nmt_cli.text.segment import OBJECT, Kind, Span
from nmt_cli.text.words import WORD, starts_with_word
from nmt_cli.translation.attribution import Attribution, translated_words
from nmt_cli.translation.checking import enclosing_tags, is_well_formed
from nmt_cli.translation.placing_in_order import place_in_order
from nmt_cli.translation.records import Output, Sentence, StandIn
from nmt_cli.translation.review import listed

# A word joins a pair of tags if it attends to their text this much, beside the word that does most.
# One word seldom becomes two, while a phrase has small words whose attention is spread.
_LEAST_SHARE_OF_A_WORD, _LEAST_SHARE_OF_A_PHRASE = 0.8, 0.45
_SHARPNESS, _BALANCING_ROUNDS = 3, 3
_CERTAIN = 1e3
_SPACE_BEFORE_STOP = re.compile(r" (?=[.,](?: |$))")


def place_missing(sentences: Sequence[Sentence], attribution: Attribution) -> None:
    """Afterwards each output has all spans of its sentence, rightly nested and ordered."""
    cases = [
        (sentence, output)
        for sentence in sentences
        for output in sentence.outputs
        if output.text and not _is_complete(sentence, output)
    ]
    matrices = attribution.between_words([(sentence, output.text) for sentence, output in cases])
    left_over = []
    for (sentence, output), attention in zip(cases, matrices, strict=True):
        doubtful = [
            each for each in sentence.stand_ins if each.shown and each not in output.carried
        ]
        Placer(sentence, output, attention).place()
        if not _is_complete(sentence, output):
            doubtful = [each for each in sentence.stand_ins if each.shown]
            output.text = without_tokens(output.text)
            left_over.append((sentence, output))
        if names := [_name(each) for each in doubtful if _is_word(each)]:
            what = "a placeholder" if any(OBJECT in name for name in names) else listed(names)
            output.warnings.append(f"the place of {what} is a guess")
    place_in_order(left_over, attribution)
    for sentence in sentences:
        if sentence.stand_ins:
            for output in sentence.outputs:
                output.text = _tidy(output.text, sentence)


def _tidy(text: str, sentence: Sentence) -> str:
    """Mends the spacing that a model gets wrong around stand-ins."""
    if not _SPACE_BEFORE_STOP.search(sentence.text):
        text = _SPACE_BEFORE_STOP.sub("", text)
    if any(stand_in.span is None for stand_in in sentence.stand_ins):
        text = set_apart(text, sentence.text)
    return text


class Placer:
    """Places the missing stand-ins of one output. `attention` is [its words, the source's words].

    A token counts as a word, and gap n is the place before word n of the translation.
    """

    def __init__(self, sentence: Sentence, output: Output, attention: np.ndarray) -> None:
        self._sentence, self._output = sentence, output
        self._source_words = list(WORD.finditer(sentence.text))
        self._source_starts = [word.start() for word in self._source_words]
        self._words = translated_words(sentence, output.text)
        sources, targets = (
            [word[0] for word in side] for side in (self._source_words, self._words)
        )
        self._attention = _one_to_one(_with_copies_linked(attention, sources, targets))
        self._by_span = {each.span: each for each in sentence.stand_ins if each.span}
        self._enclosing = enclosing_tags(list(sentence.tokens)) or {}
        tokens = [index for index, word in enumerate(self._words) if TOKEN.match(word[0])]
        self._carried_at = dict(zip(tokens, (self._by_span[s] for s in output.spans), strict=True))

    def place(self) -> None:
        self._write(self._place_within(None, 0, len(self._words)))

    def _place_within(self, parent: Span | None, low: int, high: int) -> list[tuple[int, StandIn]]:
        """Places what the source has directly within this tag, between these two gaps."""
        missing = [
            each
            for each in self._sentence.stand_ins
            if each not in self._output.carried and self._parent_of(each) is parent
        ]
        shares = {each: self._shares(each) for each in missing if each.span and each.span.opens}
        is_free = np.zeros(len(self._words), bool)
        is_free[low:high] = True
        groups = []
        # The pair with the clearest words chooses first.
        for opening in sorted(shares, key=lambda each: -shares[each][low:high].max(initial=0)):
            closing = self._closing_of(opening)
            first, last = self._best_run(shares[opening], is_free, opening, closing)
            if first == last:
                first = last = self._best_gap(opening, is_free, low, high)
            is_free[first:last] = False
            inner = self._place_within(opening.span, first, last)
            groups.append((first, last, [(first, opening), *inner, (last, closing)]))
        for each in missing:
            if each.span is None or each.span.partner is None:
                gap = self._best_gap(each, is_free, low, high)
                groups.append((gap, gap, [(gap, each)]))
        groups.sort(key=lambda group: (group[0], group[1], group[2][0][1].start))
        return [insertion for _, _, insertions in groups for insertion in insertions]

    def _shares(self, opening: StandIn) -> np.ndarray:
        """Says how much of each word's attention goes to the text within a pair of tags."""
        inside = slice(self._source_word(opening) + 1, self._source_word(self._closing_of(opening)))
        return self._attention[:, inside].sum(1)

    def _best_run(
        self, shares: np.ndarray, is_free: np.ndarray, opening: StandIn, closing: StandIn
    ) -> tuple[int, int]:
        """Finds the gaps around the free words that belong between two tags."""
        content = WORD.findall(without_tokens(self._sentence.text[opening.end : closing.start]))
        least = _LEAST_SHARE_OF_A_WORD if len(content) == 1 else _LEAST_SHARE_OF_A_PHRASE
        counts = is_free.copy()
        if all(word[0].isalnum() for word in content):  # Then punctuation is no reason to grow.
            counts &= np.array([word[0][0].isalnum() for word in self._words], bool)
        gains = np.where(counts, shares - least * shares[counts].max(initial=0), -1e-3)
        for index, carried in self._carried_at.items():
            gains[index] = _CERTAIN if opening.start < carried.start < closing.start else -_CERTAIN
        gains[~is_free] = -np.inf
        # This is Kadane's algorithm for the run with the largest sum.
        best, best_total, start, total = (0, 0), 0.0, 0, 0.0
        for index, gain in enumerate(gains.tolist()):
            if total <= 0:
                start, total = index, 0.0
            total += gain
            if total > best_total:
                best, best_total = (start, index + 1), total
        return best

    def _best_gap(self, stand_in: StandIn, is_free: np.ndarray, low: int, high: int) -> int:
        """Finds the gap with the translation of what precedes before it, and the rest after it."""
        first, last = self._source_word(stand_in), self._source_word(stand_in, at_end=True)
        # Near words say more than far ones, which the translation may have moved.
        places = np.arange(len(self._source_words))
        before = np.where(places < first, 1 / np.maximum(first - places, 1), 0)
        after = np.where(places > last, 1 / np.maximum(places - last, 1), 0)
        scores = np.append(0, (self._attention @ (before - after)).cumsum())
        gaps = [
            gap
            for gap in range(low, high + 1)
            if gap in (low, high) or is_free[gap - 1] or is_free[gap]
        ]
        return gaps[int(scores[gaps].argmax())]

    def _write(self, insertions: list[tuple[int, StandIn]]) -> None:
        output, source = self._output, self._sentence.text
        by_gap: dict[int, list[StandIn]] = {}
        for gap, stand_in in insertions:
            by_gap.setdefault(gap, []).append(stand_in)
        text, carried, done = "", [], 0
        for gap, word in enumerate([*self._words, None]):
            start, end = word.span() if word else (len(output.text),) * 2
            space = output.text[done:start]
            if gap in by_gap:
                following = output.text[start:end]
                space = _run_of(by_gap[gap], source, bool(space), following)
                carried += by_gap[gap]
            if gap in self._carried_at:
                carried.append(self._carried_at[gap])
            text, done = text + space + output.text[start:end], end
        output.text = single_spaced(text)
        output.carried = carried + [each for each in output.carried if each.span is None]

    def _parent_of(self, stand_in: StandIn) -> Span | None:
        """A literal has no tags to keep to, so it goes wherever it fits best."""
        return self._enclosing[stand_in.span] if stand_in.span else None

    def _closing_of(self, opening: StandIn) -> StandIn:
        assert opening.span and opening.span.partner
        return self._by_span[opening.span.partner]

    def _source_word(self, stand_in: StandIn, at_end: bool = False) -> int:
        return bisect_right(self._source_starts, stand_in.end - 1 if at_end else stand_in.start) - 1


def _with_copies_linked(
    attention: np.ndarray, sources: list[str], targets: list[str]
) -> np.ndarray:
    """A number or a name that stands once on each side is its own translation."""
    linked, counts = attention.copy(), Counter(sources) + Counter(targets)
    places = {word: place for place, word in enumerate(sources)}
    for row, word in enumerate(targets):
        if word in places and counts[word] == 2 and (word[0].isdigit() or word[0].isupper()):
            linked[row] = 0
            linked[row, places[word]] = 1
    return linked


def _one_to_one(attention: np.ndarray) -> np.ndarray:
    """Makes words compete for their sources, since an article also attends to its noun."""
    weights = attention.astype(float) ** _SHARPNESS
    for _ in range(_BALANCING_ROUNDS):  # This is Sinkhorn's iteration.
        weights /= weights.sum(1, keepdims=True) + 1e-12
        weights /= weights.sum(0) + 1e-12
    return weights / (weights.sum(1, keepdims=True) + 1e-12)


def _run_of(stand_ins: list[StandIn], source: str, has_space: bool, following: str) -> str:
    """Writes what goes into one gap. Tags cling to their words, and the rest is set off."""
    run = ""
    for each in stand_ins:
        if each.span and each.span.closes:
            run += each.restored
        elif each.span and each.span.opens:
            run += " " + each.restored if has_space and " " not in run else each.restored
        else:
            is_set_off = has_space or starts_with_word(following)
            space_before = source[each.start - 1 : each.start] == " "
            space_after = is_set_off and source[each.end : each.end + 1] == " "
            run += (" " if space_before else "") + each.restored + (" " if space_after else "")
    # The translation's own space must stay, and goes last unless it has found a place.
    return run + " " if has_space and " " not in run else run


def _is_complete(sentence: Sentence, output: Output) -> bool:
    has_all = len(output.carried) == len(sentence.stand_ins)
    return has_all and is_well_formed(output.spans, list(sentence.tokens))


def _is_word(stand_in: StandIn) -> bool:
    return stand_in.span is None or stand_in.span.kind == Kind.PLACEHOLDER


def _name(stand_in: StandIn) -> str:
    return stand_in.span.text if stand_in.span else stand_in.restored
