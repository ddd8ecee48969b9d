"""A search for a weak model, which ends its translations too early.

Each further piece costs such a model so much probability that the paper's length penalty cannot
make up for it. A steeper penalty can, but it also rewards loops that run on to the length limit.
So the steep penalty stops growing at the length that the source suggests, and repeats are banned.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import torch
from sacrebleu.metrics.chrf import CHRF

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import DecodeConfig
from nmt_cli.data.dataset import Dataset
from nmt_cli.translation.translator import Translator

_TOO_SHORT = 0.8  # of the references' characters; nearer to 1, a longer output is mostly padding
_STEEP_ALPHA = 2.0
_NO_REPEAT = 4  # pieces
_RATIOS = 0.1, 10
_MOST_CORRECTION = 1.5  # of the ratio, for a model that stays short whatever the penalty
_MOST_PAIRS = 1000


class _Trial(NamedTuple):
    search: DecodeConfig
    length: float  # as a share of the references' characters
    score: float


def fit_search(
    model: Model, dataset: Dataset, device: torch.device, precision: str, reporter: Reporter
) -> DecodeConfig:
    """Returns the model's own search, unless its output is too short and another does better."""
    if dataset.has_several_directions:  # A model has one search, and each would need its own ratio.
        return model.decode
    sources, references = dataset.text("valid")
    every = math.ceil(len(sources) / _MOST_PAIRS)
    sources, references = sources[::every], references[::every]
    # The usual chrF favours recall, so it would rise with any padding. This one does not.
    metric = CHRF(beta=1, references=[references])

    def trial(search: DecodeConfig) -> _Trial:
        translator = Translator([model.with_record(decode=search)], device, precision)
        outputs = translator.translate(sources)
        length = _total_length(outputs) / _total_length(references)
        return _Trial(search, length, metric.corpus_score(outputs, None).score)

    given = trial(model.decode)
    if given.length >= _TOO_SHORT:
        return given.search
    encode = model.vocabulary.encode
    ratio = _total_length(encode(references, as_target=True)) / _total_length(encode(sources))
    first = trial(_steep(model.decode, ratio))
    # The output's length is about proportional to the ratio, so one correction is enough.
    fitted = trial(_steep(model.decode, ratio * min(1 / first.length, _MOST_CORRECTION)))
    if fitted.score <= given.score:
        return given.search
    reporter.note(
        f"Translations had only {given.length:.0%} of the references' length, so the model gets a "
        f"search that gives {fitted.length:.0%}: decode.length_penalty=power, decode.alpha="
        f"{_STEEP_ALPHA:g}, decode.length_ratio={fitted.search.length_ratio:g}, "
        f"decode.no_repeat={_NO_REPEAT}."
    )
    return fitted.search


def _steep(search: DecodeConfig, ratio: float) -> DecodeConfig:
    least, most = _RATIOS
    ratio = round(min(max(ratio, least), most), 2)
    return replace(
        search, length_penalty="power", alpha=_STEEP_ALPHA, length_ratio=ratio, no_repeat=_NO_REPEAT
    )


def _total_length(lines: list[str] | list[list[int]]) -> int:
    """Counts each line's end too, so that the total is never zero."""
    return sum(len(line) + 1 for line in lines)
