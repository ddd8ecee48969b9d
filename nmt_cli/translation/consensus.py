"""Minimum Bayes risk decoding: of a sentence's samples, the one most like all the others."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from nmt_cli.translation.records import Output


def by_consensus(samples: Sequence[Output]) -> list[Output]:
    """Returns the distinct samples, with the highest mean chrF against all samples first."""
    from fastchrf import pairwise_chrf

    counts = Counter(sample.text for sample in samples)
    texts = list(counts)
    [chrf] = pairwise_chrf([texts], [texts])  # [hypotheses, references]
    utility = dict(zip(texts, np.array(chrf) @ list(counts.values()), strict=True))
    # chrF ignores spaces, so different texts can tie. The model's score decides between them.
    ranked = sorted(samples, key=lambda sample: (-utility[sample.text], -sample.score))
    distinct: dict[str, Output] = {}
    for sample in ranked:
        distinct.setdefault(sample.text, sample)
    return list(distinct.values())
