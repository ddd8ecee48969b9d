"""Scores and their significance, as sacreBLEU computes them."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from tarfile import TarError
from typing import Any

from sacrebleu.dataset import DATASETS
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER
from sacrebleu.significance import PairedTest

from nmt_cli.config import METRICS
from nmt_cli.errors import NmtError
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.text.languages import Languages, base_language
from nmt_cli.text.lines import name_of, read_lines

_MAX_BOOTSTRAP_LINES = 10_000  # sacreBLEU holds all resamples at once: 100 kB for each line
_TOKENIZERS = {"zh": "zh", "zho": "zh", "cmn": "zh", "yue": "zh"}
_TOKENIZERS |= {"ja": "ja-mecab", "jpn": "ja-mecab", "ko": "ko-mecab", "kor": "ko-mecab"}


@dataclass(frozen=True)
class Text:
    name: str
    lines: Sequence[str]

    @staticmethod
    def read(path: Path, encoding: str = "utf-8") -> "Text":
        return Text(name_of(path), list(read_lines(path, encoding)))


def score(
    outputs: Sequence[Text],
    references: Sequence[Text],
    language: str | None = None,
    lowercase: bool = False,
    more_metrics: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """For each output: its name, and each metric's score and signature.

    Several outputs also get confidence intervals, and p-values against the first.
    """
    _check_lengths([*references, *outputs])
    _warn_of_doubts([*outputs, *references], references[0], language, reporter)
    metrics = _metrics(
        [each.lines for each in references], language, lowercase, more_metrics, reporter
    )
    results: list[dict[str, Any]] = [{"name": output.name} for output in outputs]
    is_paired = len(outputs) > 1 and len(outputs[0].lines) <= _MAX_BOOTSTRAP_LINES
    if len(outputs) > 1 and not is_paired:
        reporter.warn(f"There is no significance test above {_MAX_BOOTSTRAP_LINES:,} lines.")
    for name, metric in metrics.items():
        found = _paired(outputs, metric) if is_paired else _apart(outputs, metric)
        for result, fields in zip(results, found, strict=True):
            result |= {name + suffix: value for suffix, value in fields.items()}
    return results


def _apart(outputs: Sequence[Text], metric: Metric) -> list[dict[str, Any]]:
    scores = [metric.corpus_score(output.lines, None).score for output in outputs]
    return [{"": value, "_signature": str(metric.get_signature())} for value in scores]


def _paired(outputs: Sequence[Text], metric: Metric) -> list[dict[str, Any]]:
    systems = [(output.name, output.lines) for output in outputs]
    signatures, columns = PairedTest(systems, {"": metric}, None, test_type="bs")()
    [(column, signature)] = signatures.items()
    results: list[Any] = columns[column]
    return [
        {
            "": float(each.score),
            "_ci": float(each.ci),
            # sacreBLEU finds any tie highly significant, even that of a file with itself.
            "_p": 1.0 if each.p_value and each.score == results[0].score else each.p_value,
            "_signature": str(signature),
        }
        for each in results
    ]


def _metrics(
    references: Sequence[Sequence[str]],
    language: str | None,
    lowercase: bool,
    more: Collection[str],
    reporter: Reporter,
) -> dict[str, Metric]:
    more, known = {name.lower() for name in more}, [title.lower() for title in METRICS.values()]
    if unknown := more.difference(known):
        raise NmtError(f"There is no metric {min(unknown)}. Choose {', '.join(known)}.")
    metrics: dict[str, Metric] = {
        "bleu": bleu_metric(references, language, lowercase, reporter),
        "chrf": CHRF(lowercase=lowercase, references=references),
    }
    if "chrf++" in more:
        metrics["chrfpp"] = CHRF(word_order=2, lowercase=lowercase, references=references)
    if "ter" in more:
        is_asian = _TOKENIZERS.get(base_language(language or ""), "")[:2] in ("zh", "ja")
        metrics["ter"] = TER(normalized=is_asian, asian_support=is_asian, references=references)
    return metrics


def named_test_set(name: str, languages: Languages) -> list[Text]:
    """The references of one of sacreBLEU's test sets, which it downloads once."""
    if name not in DATASETS:
        nearest = difflib.get_close_matches(name.lower(), DATASETS, n=1, cutoff=0)[0]
        raise NmtError(f"sacreBLEU has no test set {name}. Did you mean {nearest}?")
    pairs = DATASETS[name].langpairs
    wanted = (str(languages), "-".join(map(base_language, languages)))
    if not (pair := next((each for each in wanted if each in pairs), None)):
        raise NmtError(f"{name} has no {languages}, only {', '.join(pairs)}.")
    try:
        files = DATASETS[name].get_reference_files(pair)
    except (OSError, EOFError, HTTPException, TarError) as error:
        raise NmtError(
            f"Cannot fetch {name}: {getattr(error, 'reason', error)}.\n"
            "Check the network, or name a file of references with -r."
        ) from None
    return [Text(f"{name} {pair}", Text.read(Path(file)).lines) for file in files]


def _warn_of_doubts(
    texts: Sequence[Text], reference: Text, language: str | None, reporter: Reporter
) -> None:
    for text in texts:
        if _looks_tokenized(text.lines):
            reporter.warn(
                f"{text.name} looks tokenised. Scores compare with others' only on plain text."
            )
    if base_language(language or "") not in _TOKENIZERS and _looks_unspaced(reference.lines):
        reporter.warn(
            f"{reference.name} looks like Chinese or Japanese, which BLEU must split in its "
            "own way. Name it as the target language, such as -l en-zh."
        )


def bleu_metric(
    references: Sequence[Sequence[str]],
    language: str | None,
    lowercase: bool = False,
    reporter: Reporter = SILENT,
) -> BLEU:
    """BLEU against these references, with the tokenizer that is usual for their language."""
    tokenizer = _TOKENIZERS.get(base_language(language or ""), "13a")
    try:
        return BLEU(lowercase, force=True, tokenize=tokenizer, references=references)
    except RuntimeError:  # MeCab is an extra of sacreBLEU
        reporter.warn(
            f"BLEU counts characters, because the tokenizer {tokenizer} is not installed. "
            f"For the usual score: pip install 'sacrebleu[{tokenizer[:2]}]'"
        )
        return BLEU(lowercase, force=True, tokenize="char", references=references)


def _check_lengths(texts: Sequence[Text]) -> None:
    first = texts[0]
    for text in texts:
        if len(text.lines) != len(first.lines):
            raise NmtError(
                f"{text.name} has {len(text.lines):,} lines but {first.name} has "
                f"{len(first.lines):,}.\n{_advice_on_lengths(text, first)}"
            )
    if not first.lines:
        raise NmtError(f"{first.name} is empty, so there is nothing to score.")


def _advice_on_lengths(*texts: Text) -> str:
    shorter, longer = sorted(texts, key=lambda text: len(text.lines))
    if len(shorter.lines) == 1 and "\r" in shorter.lines[0]:
        return f"{shorter.name} ends its lines with CR alone. Save it with LF or CRLF line ends."
    if not "".join(longer.lines[len(shorter.lines) :]).strip():
        return f"{longer.name} ends in blank lines. Remove them, if they stand for nothing."
    return "Each line must match the same line of the reference."


def _looks_tokenized(lines: Sequence[str]) -> bool:
    signs = sum(line.rstrip().endswith(" .") or "@@ " in line or "▁" in line for line in lines)
    return signs > len(lines) / 4


def _looks_unspaced(lines: Sequence[str]) -> bool:
    sample = "".join(lines[:100])
    return sum("\u3040" <= character <= "\u9fff" for character in sample) > len(sample) / 3
