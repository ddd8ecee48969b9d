"""BLEU and chrF, as sacreBLEU computes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from nmt_cli.data.languages import base_language
from nmt_cli.data.text import name_of, read_lines
from nmt_cli.errors import NmtError
from nmt_cli.reporting import SILENT, Reporter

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
    reporter: Reporter = SILENT,
) -> list[dict[str, str | float]]:
    """For each output: its name, and each metric's score and signature."""
    _check_lengths([*references, *outputs])
    for text in [*outputs, *references]:
        if _looks_tokenized(text.lines):
            reporter.warn(
                f"{text.name} looks tokenised. Scores compare with others' only on plain text."
            )
    if base_language(language or "") not in _TOKENIZERS and _looks_unspaced(references[0].lines):
        reporter.warn(
            f"{references[0].name} looks like Chinese or Japanese, which BLEU must split in its "
            "own way. Name it as the target language, such as -l en-zh."
        )
    lines = [reference.lines for reference in references]
    metrics: dict[str, Metric] = {
        "bleu": bleu_metric(lines, language, lowercase, reporter),
        "chrf": CHRF(lowercase=lowercase, references=lines),
    }
    results = []
    for output in outputs:
        result: dict[str, str | float] = {"name": output.name}
        for name, metric in metrics.items():
            result[name] = metric.corpus_score(output.lines, None).score
            result[f"{name}_signature"] = str(metric.get_signature())
        results.append(result)
    return results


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
