"""The part of `benchmarks.text` that asks how far a translation of real text can be trusted.

Digits and tags are judged by plain patterns here, and not by the checks that they measure.
"""

import re
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import CHRF

from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.translation.translator import Translation, Translator

TAG = re.compile(r"</?g[^<>]*>")
TAGGED = re.compile(r'<g id="(\d+)">([^<>]*)</g>')


def keeps_digits(source: str, translation: str) -> bool:
    """Tells whether each number of the source is there, whatever separates its thousands."""

    def numbers(text: str) -> Counter:
        joined = re.sub(r"(?<=\d)(?<!\d{4})[.,\s](?=\d{3}\b)", "", text)
        return Counter(re.findall(r"\d+", joined))

    return not numbers(source) - numbers(translation)


def bleu(outputs: Sequence[str], references: Sequence[str], translator: Translator) -> float:
    metric = bleu_metric([list(references)], translator.languages.target)
    return metric.corpus_score(list(outputs), None).score


def timed(translator: Translator, lines: Sequence[str], raw: bool) -> tuple[list, float]:
    start = time.process_time()
    return translator.translate_in_detail(lines, raw=raw), time.process_time() - start


def news(translator: Translator, sources: Sequence[str], references: Sequence[str]) -> None:
    """Reports on digits, BLEU and time beside `--raw`, and on how confidence ranks the lines."""
    judged = [
        number
        for number, (source, reference) in enumerate(zip(sources, references, strict=True))
        if re.search(r"\d", source) and keeps_digits(source, reference)
    ]
    for name in ("raw", "checked"):
        found, seconds = timed(translator, sources, raw=name == "raw")
        changed = [n for n in judged if not keeps_digits(sources[n], found[n].text)]
        silent = sum(found[n].warning is None for n in changed)
        score = bleu([each.text for each in found], references, translator)
        print(
            f"{name}: digits kept in {1 - len(changed) / len(judged):.1%} of {len(judged):,} "
            f"lines, changed without a warning in {silent / len(judged):.1%}; "
            f"BLEU {score:.2f}; {seconds:.1f} CPU seconds"
        )
    ranking(found, references)


def ranking(found: Sequence[Translation], references: Sequence[str]) -> None:
    metric = CHRF()
    chrf = np.array(
        [metric.sentence_score(t.text, [r]).score for t, r in zip(found, references, strict=True)]
    )
    for name in ("score", "confidence"):
        values = np.array([getattr(each, name) for each in found])
        correlation = np.corrcoef(values.argsort().argsort(), chrf.argsort().argsort())[0, 1]
        lowest = chrf[values.argsort()[: len(chrf) // 10]].mean()
        print(f"{name}: Spearman {correlation:.2f} with chrF; the lowest tenth has {lowest:.1f}")
    is_warned = np.array([each.warning is not None for each in found])
    print(f"all lines have chrF {chrf.mean():.1f}; {is_warned.sum():,} have a warning", end="")
    print(f", and chrF {chrf[is_warned].mean():.1f}" if is_warned.any() else "")


def tags(translator: Translator, sources: Sequence[str], references: Sequence[str]) -> None:
    """Reports on a corpus with XLIFF's <g> tags on both sides.

    A pair of tags can be judged where the translation has the words that the reference encloses.
    """
    outputs = translator.translate(sources)
    survived = judged = right = pairs = 0
    for source, output, reference in zip(sources, outputs, references, strict=True):
        survived += Counter(TAG.findall(source)) == Counter(TAG.findall(output))
        enclosed = dict(TAGGED.findall(output))
        for number, words in TAGGED.findall(reference):
            pairs += 1
            if re.search(rf"(?<![\w-]){re.escape(words)}(?![\w-])", TAG.sub("", output)):
                judged += 1
                right += enclosed.get(number) == words
    print(f"tags: all survived in {survived:,} of {len(sources):,} lines")
    print(f"  around just the right words: {right / judged:.1%} of {judged:,} (of {pairs:,}) pairs")
    plain_references = [TAG.sub("", line) for line in references]
    with_tags = bleu([TAG.sub("", line) for line in outputs], plain_references, translator)
    plain = translator.translate([TAG.sub("", line) for line in sources])
    print(f"  BLEU {with_tags:.2f}; without tags, {bleu(plain, plain_references, translator):.2f}")
