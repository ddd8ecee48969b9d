"""The join stage: from the outputs of sentences to the translation of their segment."""

import heapq
from collections.abc import Sequence

from nmt_cli.decoding.engine import SearchSettings
from nmt_cli.text.segment import Segment, Span
from nmt_cli.translation.placeholders import restore
from nmt_cli.translation.records import Output, Sentence, SplitSegment, TranslatedSegment
from nmt_cli.translation.user_patterns import unprotected

_NO_SPACE_BETWEEN_SENTENCES = {"zh", "ja", "yue", "lzh", "wuu"}
_WROTE_NOTHING = "the model wrote nothing for a sentence, which was copied"


def join(split: SplitSegment, outputs: Sequence[Output], language: str) -> TranslatedSegment:
    """Puts one output in the place of each sentence. All that lies between them stays."""
    segment, warnings = split.segment, list(split.warnings)
    space = "" if language in _NO_SPACE_BETWEEN_SENTENCES else " "
    parts: list[str | Span] = []
    places: list[tuple[slice, slice]] = []
    done, length = split.start, 0
    for sentence, output in zip(split.sentences, outputs, strict=True):
        start, end, _ = sentence.extent
        between = list(segment.parts(done, start))
        if places and between in ([], [" "]):
            between = [space]
        if output.text:
            translated = restore(output, sentence)
        else:
            translated = list(segment.parts(start, end))
            warnings.append(_WROTE_NOTHING)
        warnings += output.warnings
        parts += between + translated
        target_start = length + _length(between)
        done, length = end, target_start + _length(translated)
        places.append((slice(start, end), slice(target_start, length)))
    target = Segment.of(map(unprotected, [*parts, *segment.parts(done)]))
    return _translated(target, outputs, warnings, places)


def join_verbatim(split: SplitSegment, outputs: Sequence[Output]) -> TranslatedSegment:
    """Returns only what the model wrote, for a segment that was kept whole."""
    target = Segment(" ".join(output.text for output in outputs if output.text))
    if len(outputs) != 1:
        return _translated(target, outputs, split.warnings, [])
    whole = slice(0, len(split.segment.text)), slice(0, len(target.text))
    return _translated(target, outputs, outputs[0].warnings, [whole])


def choose_outputs(
    sentences: Sequence[Sentence], settings: SearchSettings
) -> list[Sequence[Output]]:
    """Lists ways to take one output of each sentence: the best sums, or else sample by sample."""
    if not sentences:
        return [()] * settings.n_best if settings.sampling else [()]
    if settings.sampling or settings.n_best == 1 or len(sentences) == 1:
        return list(zip(*(sentence.outputs for sentence in sentences), strict=False))
    # Each way is a list that is linked backwards, so that it is not copied for every sentence.
    best: list[tuple[float, tuple]] = [(0.0, ())]
    for sentence in sentences:
        longer = [
            (score + output.score, (output, before))
            for score, before in best
            for output in sentence.outputs
        ]
        best = heapq.nlargest(settings.n_best, longer, key=lambda way: way[0])
    return [_unlinked(links) for _, links in best]


def _unlinked(links: tuple) -> list[Output]:
    outputs = []
    while links:
        output, links = links
        outputs.append(output)
    return outputs[::-1]


def _length(parts: Sequence[str | Span]) -> int:
    return sum(len(part if isinstance(part, str) else part.text) for part in parts)


def _translated(
    target: Segment,
    outputs: Sequence[Output],
    warnings: list[str],
    places: list[tuple[slice, slice]],
) -> TranslatedSegment:
    """A segment needs a person if any of its sentences does, so the least confidence counts."""
    score = sum((output.score for output in outputs), 0.0)
    confidence = min((output.confidence if output.text else 0.0 for output in outputs), default=1.0)
    return TranslatedSegment(
        target, score, tuple(dict.fromkeys(warnings)), tuple(places), confidence
    )
