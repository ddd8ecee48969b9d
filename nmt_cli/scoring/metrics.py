"""Scores and their significance, as sacreBLEU computes them."""

from collections.abc import Collection, Sequence
from typing import Any

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER
from sacrebleu.significance import PairedTest

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.config import METRICS
from nmt_cli.errors import NmtError
from nmt_cli.scoring.texts import Text, check_lengths, looks_unspaced, warn_of_doubts
from nmt_cli.text.languages import base_language

_MAX_BOOTSTRAP_LINES = 10_000  # sacreBLEU holds all resamples at once: 100 kB for each line.
_TOKENIZERS = {"zh": "zh", "zho": "zh", "cmn": "zh", "yue": "zh"}
_TOKENIZERS |= {"ja": "ja-mecab", "jpn": "ja-mecab", "ko": "ko-mecab", "kor": "ko-mecab"}


def score(
    outputs: Sequence[Text],
    references: Sequence[Text],
    language: str | None = None,
    lowercase: bool = False,
    more_metrics: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """Returns each output's name, with each metric's score and signature.

    Several outputs also get confidence intervals, and p-values against the first.
    """
    check_lengths([*references, *outputs])
    warn_of_doubts(outputs, references, reporter)
    if base_language(language or "") not in _TOKENIZERS and looks_unspaced(references[0]):
        reporter.warn(
            f"{references[0].name} looks like Chinese or Japanese, which BLEU must split in its "
            "own way. Name it as the target language, such as -l en-zh."
        )
    is_paired = len(outputs) > 1 and len(outputs[0].lines) <= _MAX_BOOTSTRAP_LINES
    if len(outputs) > 1 and not is_paired:
        reporter.warn(f"There is no significance test above {_MAX_BOOTSTRAP_LINES:,} lines.")
    results: list[dict[str, Any]] = [{"name": output.name} for output in outputs]
    for name, metric in _metrics(language, lowercase, more_metrics, reporter).items():
        if is_paired:
            found = _paired(name, metric, outputs, references)
        else:
            found = [_alone(name, metric, output, references, reporter) for output in outputs]
        for result, fields in zip(results, found, strict=True):
            result |= fields
    return results


class RunningScore:
    """A corpus's score, line by line. `corpus_score` would hold all n-grams of all references.

    Each metric is a function of sums over the lines, which sacreBLEU offers only privately.
    """

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._sums: list[float] = []
        self.lines = 0

    def add(self, output: str, references: Sequence[str]) -> None:
        [counts] = self._metric._extract_corpus_statistics([output], [[r] for r in references])
        if self.lines:
            counts = [total + count for total, count in zip(self._sums, counts, strict=True)]
        self._sums = counts
        self.lines += 1

    def score(self) -> float:
        return self._metric._compute_score_from_stats(self._sums).score


def _alone(
    name: str, metric: Metric, output: Text, references: Sequence[Text], reporter: Reporter
) -> dict[str, Any]:
    running, total = RunningScore(metric), len(output.lines)
    for line, *wanted in zip(output.lines, *(each.lines for each in references), strict=True):
        running.add(line, wanted)
        if running.lines % 10_000 == 0:
            reporter.progress(METRICS[name], running.lines, total)
    reporter.progress(METRICS[name], total, total)
    return {name: running.score(), f"{name}_signature": str(metric.get_signature())}


def _paired(
    name: str, metric: Metric, outputs: Sequence[Text], references: Sequence[Text]
) -> list[dict[str, Any]]:
    systems: list[tuple[str, Sequence[str]]] = [(each.name, list(each.lines)) for each in outputs]
    wanted = [list(reference.lines) for reference in references]
    signatures, columns = PairedTest(systems, {"": metric}, wanted, test_type="bs")()
    [(column, signature)] = signatures.items()
    results: list[Any] = columns[column]
    return [
        {
            name: float(each.score),
            f"{name}_ci": float(each.ci),
            # sacreBLEU finds any tie highly significant, even that of a file with itself.
            f"{name}_p": 1.0 if each.p_value and each.score == results[0].score else each.p_value,
            f"{name}_signature": str(signature),
        }
        for each in results
    ]


def _metrics(
    language: str | None, lowercase: bool, more: Collection[str], reporter: Reporter
) -> dict[str, Metric]:
    more = {name.lower() for name in more}
    known = [title.lower() for title in METRICS.values()]
    if unknown := more.difference(known):
        raise NmtError(f"There is no metric {min(unknown)}. Choose {', '.join(known)}.")
    metrics: dict[str, Metric] = {
        "bleu": bleu_metric(None, language, lowercase, reporter),
        "chrf": CHRF(lowercase=lowercase),
    }
    if "chrf++" in more:
        metrics["chrfpp"] = CHRF(word_order=2, lowercase=lowercase)
    if "ter" in more:
        is_unspaced = _TOKENIZERS.get(base_language(language or "")) in ("zh", "ja-mecab")
        metrics["ter"] = TER(normalized=is_unspaced, asian_support=is_unspaced)
    return metrics


def bleu_metric(
    references: Sequence[Sequence[str]] | None,
    language: str | None,
    lowercase: bool = False,
    reporter: Reporter = SILENT,
) -> BLEU:
    """Makes BLEU with the language's usual tokenizer. It remembers the references, if given."""
    tokenizer = _TOKENIZERS.get(base_language(language or ""), "13a")
    try:
        return BLEU(lowercase, force=True, tokenize=tokenizer, references=references)
    except RuntimeError:  # MeCab is an extra of sacreBLEU.
        reporter.warn(
            f"BLEU counts characters, because the tokenizer {tokenizer} is not installed. "
            f"For the usual score: pip install 'sacrebleu[{tokenizer[:2]}]'"
        )
        return BLEU(lowercase, force=True, tokenize="char", references=references)
