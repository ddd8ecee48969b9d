"""What a model is prepared to read once it has trained on some data."""

import numpy as np

from nmt_cli.checkpoint.record import InputLimits
from nmt_cli.config import MAX_POSITIONS, TrainConfig
from nmt_cli.data.dataset import Dataset

_LEAST_LONGEST_SOURCE = 40
_MARGIN = 1.25  # a model copes with sentences somewhat longer than those that it has seen


def input_limits(dataset: Dataset, config: TrainConfig, earlier: InputLimits | None) -> InputLimits:
    """`earlier` are the limits of the model that the training starts from."""
    usual = _MARGIN * np.percentile(dataset.train.lengths[:, 0], 99.9)
    longest = int(np.clip(usual, _LEAST_LONGEST_SOURCE, MAX_POSITIONS - 1))
    if earlier:
        longest = max(longest, earlier.longest_source)
    return InputLimits(
        longest, copies_placeholders=bool(config.span_share and dataset.has_span_examples)
    )
