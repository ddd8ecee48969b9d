"""Where outputs differ: by the length of the sentence, and sentence by sentence."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmt_cli.scoring.metrics import RunningScore, bleu_metric
from nmt_cli.scoring.texts import Text

# The fewest and the most tokens that the first reference has in each bin. The last has no end.
_SHORTEST = (0, 11, 21, 31, 41, 61)
_LONGEST = (10, 20, 30, 40, 60)
_SHOWN = 5


def details(
    outputs: Sequence[Text], references: Sequence[Text], language: str | None, lowercase: bool
) -> list[dict[str, Any]]:
    """Gives each output `by_length` and, after the first, the lines that `differ_most` from it."""
    bleu, chrf = bleu_metric(None, language, lowercase), CHRF(lowercase=lowercase)
    results = [{"by_length": _by_length(output, references, bleu)} for output in outputs]
    for result, output in zip(results[1:], outputs[1:], strict=True):
        result["differ_most"] = _differ_most(outputs[0], output, references, chrf)
    return results


def _by_length(output: Text, references: Sequence[Text], metric: BLEU) -> list[dict[str, Any]]:
    bins = [RunningScore(metric) for _ in _SHORTEST]
    for line, *wanted in zip(output.lines, *(each.lines for each in references), strict=True):
        length = len(metric.tokenizer(wanted[0]).split())
        bins[bisect_left(_LONGEST, length)].add(line, wanted)
    return [
        {"shortest": shortest, "longest": longest, "lines": bin.lines, "bleu": bin.score()}
        for shortest, longest, bin in zip(_SHORTEST, (*_LONGEST, None), bins, strict=True)
        if bin.lines
    ]


def _differ_most(
    baseline: Text, output: Text, references: Sequence[Text], metric: CHRF
) -> list[dict[str, Any]]:
    """Lists the greatest gains and then the greatest losses, by chrF, which suits one sentence."""
    gains: list[dict[str, Any]] = []
    losses: list[dict[str, Any]] = []
    rows = zip(baseline.lines, output.lines, *(each.lines for each in references), strict=True)
    for line, (before, after, *wanted) in enumerate(rows, start=1):
        if after == before:
            continue
        old, new = (metric.sentence_score(text, wanted).score for text in (before, after))
        if new != old:
            greatest = gains if new > old else losses
            texts = {"reference": wanted[0], "baseline": before, "text": after}
            difference = {"line": line, "chrf_gain": new - old, **texts}
            insort(greatest, difference, key=lambda each: -abs(each["chrf_gain"]))
            del greatest[_SHOWN:]
    return gains + losses
