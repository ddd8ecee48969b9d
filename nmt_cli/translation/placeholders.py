"""Spans on their way back: from marks in a translation to the text that they stand for."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np
import regex

from nmt_cli.text.lines import WORD_CHARACTER
from nmt_cli.text.spans import MARK, Kind, Span, find_spans, first_span, replace_spans
from nmt_cli.text.words import WORD

_IS_WORD = regex.compile(WORD_CHARACTER)
_EMPTY_PART_COST = 1.0  # as much as a word that is surely in the wrong part


def spans_in_order(marked: str, marks: dict[Span, str], strict: bool = True) -> list[Span] | None:
    """The span of each mark, if each comes once, within the same tags, and in order if it must.

    `strict` also refuses a pair of tags that has lost its text.
    """
    waiting: dict[tuple[str, Span | None], deque[Span]] = defaultdict(deque)
    inside: list[Span | None] = [None]
    for span, mark in marks.items():
        if span.kind == Kind.CLOSE:
            inside.pop()
        else:
            waiting[mark, inside[-1]].append(span)
            inside += [span] * (span.kind == Kind.OPEN)
    found: list[Span] = []
    previous_end = 0
    for match in MARK.finditer(marked):
        opener = inside[-1]
        if opener and opener.partner and marks[opener.partner] == match[0]:
            is_empty = found[-1] is opener and not marked[previous_end : match.start()].strip()
            if strict and is_empty and opener.end < opener.partner.start:
                return None
            found.append(opener.partner)
            inside.pop()
        elif queue := waiting[match[0], opener]:
            found.append(span := queue.popleft())
            inside += [span] * (span.kind == Kind.OPEN)
        else:
            return None
        previous_end = match.end()
    ordered = [span.start for span in found if span.in_order]
    return found if len(found) == len(marks) and ordered == sorted(ordered) else None


def without_spans(text: str) -> str:
    """For a model's own placeholders and tags, which would come on top of the true ones."""
    while spans := find_spans(text):
        text = replace_spans(text, {span: "".join(MARK.findall(span.text)) for span in spans})
    return " ".join(filter(None, text.split(" ")))


def place_marks(source: str, translation: str, weights: np.ndarray) -> str:
    """The translation with the source's marks, in their order, where they part it best.

    `weights` is [words of the translation, parts of the source between its marks].
    """
    parts, marks = MARK.split(source), MARK.findall(source)
    sizes = np.array([len(WORD.findall(part)) for part in parts])
    words = list(WORD.finditer(translation))
    # A short part, such as a word in bold, would lose every vote to the long ones around it. So it
    # draws the words that look at it most.
    keenest = (weights / (weights.max(0, initial=0) + 1e-9)) ** 16
    owners = _best_partition(weights + 2 * keenest / np.maximum(sizes, 1), sizes > 0)
    text, done = [], 0
    for gap in np.unique(gaps := np.searchsorted(owners, np.arange(1, len(parts)))):
        start = words[gap - 1].end() if gap else 0
        end = words[gap].start() if gap < len(words) else len(translation)
        first, last = np.flatnonzero(gaps == gap)[[0, -1]]
        between = ["", *(" " * (" " in part) for part in parts[first + 1 : last + 1])]
        run = "".join(map("".join, zip(between, marks[first : last + 1], strict=True)))
        before, after = parts[first].endswith(" "), parts[last + 1].startswith(" ")
        follows_word = gap < len(words) and _IS_WORD.match(words[gap][0]) is not None
        if start < end:  # the translation has a space here, which must stay
            after |= not before
        else:
            after &= follows_word or not gap
        text += [translation[done:start], " " * before, run, " " * after]
        done = end
    return "".join([*text, translation[done:]]).strip(" ")


def _best_partition(gains: np.ndarray, has_words: np.ndarray) -> np.ndarray:
    """Each word's part, never going back to an earlier one (Viterbi)."""
    skipped = np.append(0, has_words.cumsum() * _EMPTY_PART_COST)
    costs = np.triu(skipped[None, :-1] - skipped[1:, None], 1)  # [from, to]
    costs[np.tril_indices(len(costs), -1)] = np.inf
    gains = np.where(has_words, gains, -1e3)
    totals, origins = -skipped[:-1], []
    for number, gain in enumerate(gains):
        if number:
            moves = totals[:, None] - costs
            origins.append(moves.argmax(0))
            totals = moves.max(0)
        totals = totals + gain
    owners = [(totals - (skipped[-1] - skipped[1:])).argmax()]
    for origin in reversed(origins):
        owners.append(origin[owners[-1]])
    return np.array(owners[::-1][: len(gains)], int)


def restore(marked: str, spans: Sequence[Span], line: str) -> str:
    """With each mark's span, set off by a space where it would otherwise run into a word."""
    first, *parts = MARK.split(marked)
    text = parts.pop() if parts else ""
    for span, before in zip(spans[::-1], [first, *parts][::-1], strict=False):
        spaced_before = spaced_after = False
        if not span.tag and not span.text.startswith(("<", "&")):
            spaced_before = _is_word(before[-1:]) and not _is_word(
                line[span.start - 1 : span.start]
            )
            spaced_after = _is_word(text[:1]) and not _is_word(line[span.end : span.end + 1])
        if not span.tag:
            spaced_after |= first_span(span.text + text[:40]) != span.text
            spaced_before |= bool(before) and first_span(before[-1] + span.text) != span.text
        text = before + " " * spaced_before + span.text + " " * spaced_after + text
    return text if spans else first


def _is_word(character: str) -> bool:
    return _IS_WORD.match(character) is not None
