"""Where outputs differ: by the length of the sentence, and sentence by sentence."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics.chrf import CHRF

from nmt_cli.scoring.metrics import Text, bleu_metric

_LONGEST = (10, 20, 30, 40, 60)  # tokens in the first reference, for each bin but the last
_SHOWN = 5


def details(
    outputs: Sequence[Text], references: Sequence[Text], language: str | None, lowercase: bool
) -> list[dict[str, Any]]:
    """For each output `by_length` and, after the first, the lines that `differ_most` from it."""
    results: list[dict[str, Any]] = [{"by_length": []} for _ in outputs]
    tokenize = bleu_metric([[""]], language).tokenizer
    bins = [bisect_left(_LONGEST, len(tokenize(line).split())) for line in references[0].lines]
    for number in sorted(set(bins)):
        lines = [line for line, own in enumerate(bins) if own == number]
        metric = bleu_metric([[r.lines[n] for n in lines] for r in references], language, lowercase)
        shortest, longest = (0, *(n + 1 for n in _LONGEST))[number], (*_LONGEST, None)[number]
        for result, output in zip(results, outputs, strict=True):
            bleu = metric.corpus_score([output.lines[n] for n in lines], None).score
            result["by_length"].append(
                {"shortest": shortest, "longest": longest, "lines": len(lines), "bleu": bleu}
            )
    for result, output in zip(results[1:], outputs[1:], strict=True):
        result["differ_most"] = _differ_most(
            outputs[0], output, references, CHRF(lowercase=lowercase)
        )
    return results


def _differ_most(
    first: Text, other: Text, references: Sequence[Text], metric: CHRF
) -> list[dict[str, Any]]:
    """The greatest gains and then the greatest losses, by chrF, which suits single sentences."""
    found: list[dict[str, Any]] = []
    rows = zip(first.lines, other.lines, *(each.lines for each in references), strict=True)
    for line, (theirs, ours, *wanted) in enumerate(rows, start=1):
        if ours != theirs:
            gain = (
                metric.sentence_score(ours, wanted).score
                - metric.sentence_score(theirs, wanted).score
            )
            found.append(
                {
                    "line": line,
                    "chrf_gain": gain,
                    "reference": wanted[0],
                    "baseline": theirs,
                    "text": ours,
                }
            )
    found.sort(key=lambda each: -abs(each["chrf_gain"]))
    gains, losses = ([each for each in found if sign * each["chrf_gain"] > 0] for sign in (1, -1))
    return gains[:_SHOWN] + losses[:_SHOWN]
