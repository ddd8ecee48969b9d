"""Sharing a translation out among the cues, or the lines, that its source was spread over."""

from bisect import bisect_left
from itertools import accumulate, pairwise

import numpy as np
import regex

from nmt_cli.documents.passages import Parts
from nmt_cli.text.lines import UNSPACED
from nmt_cli.text.segment import Span

_SENTENCE_END = regex.compile(r"""[\p{STerm}…]["'’”“»«)\]」]*+(?:\s++|(?<=[。！？」]))(?=\S)""")
# A cut goes after a space or, in a script without spaces, before a letter that is no small kana.
_CUT = regex.compile(
    rf"(?<=\S +)(?=[^\s!?:;»])|(?<=[{UNSPACED}\p{{M}}、。，！？])(?=[{UNSPACED}])(?=\p{{Lo}})"
)
_PAUSE = regex.compile(r"[\p{Term}…–—]\W{0,2} ?\Z")
# A cut after punctuation is taken though it is this many characters further from its ideal place.
_PULL_OF_A_PAUSE = 8


def share_out(parts: Parts, sources: list[str]) -> list[Parts]:
    """Cuts the parts into a share for each source, of the same proportions, between words.

    If there are too few words, there are fewer shares than sources.
    """
    text = "".join(part for part in parts if isinstance(part, str))
    places = [match.start() for match in _CUT.finditer(text)]
    ideals = _ideal_cuts(text, sources)
    if len(places) <= len(ideals):
        return _cut(parts, places)
    cuts, lowest = [], 0
    for number, ideal in enumerate(ideals):
        # Each later cut needs a place too.
        highest = len(places) - (len(ideals) - number)
        after = bisect_left(places, ideal, lowest, highest)
        first, last = max(lowest, after - _PULL_OF_A_PAUSE), min(highest, after + _PULL_OF_A_PAUSE)
        _, best = min((_cost(text, places[n], ideal), n) for n in range(first, last + 1))
        cuts.append(places[best])
        lowest = best + 1
    return _cut(parts, cuts)


def _ideal_cuts(text: str, sources: list[str]) -> list[float]:
    """Proportions hold from one sentence's end to the next, if both sides have as many of them."""
    source = " ".join(sources)
    source_ends = [match.end() for match in _SENTENCE_END.finditer(source)]
    target_ends = [match.end() for match in _SENTENCE_END.finditer(text)]
    if len(source_ends) != len(target_ends):
        source_ends = target_ends = []
    cuts = list(accumulate(len(piece) + 1 for piece in sources[:-1]))
    return list(np.interp(cuts, [0, *source_ends, len(source)], [0, *target_ends, len(text)]))


def _cost(text: str, place: int, ideal: float) -> float:
    is_pause = _PAUSE.search(text[max(0, place - 4) : place]) is not None
    return abs(place - ideal) - (_PULL_OF_A_PAUSE if is_pause else 0)


def _cut(parts: Parts, cuts: list[int]) -> list[Parts]:
    """The cuts count the characters of text alone. A closing tag at a cut stays before it."""
    shares: list[Parts] = [[]]
    waiting, done = cuts[::-1], 0
    for part in parts:
        if isinstance(part, Span):
            if waiting and waiting[-1] == done and not part.closes:
                waiting.pop()
                shares.append([])
            shares[-1].append(part)
            continue
        inner = []
        while waiting and waiting[-1] < done + len(part):
            inner.append(waiting.pop() - done)
        first, *others = (part[start:end] for start, end in pairwise([0, *inner, len(part)]))
        shares[-1].append(first)
        shares += [[other] for other in others]
        done += len(part)
    return shares
