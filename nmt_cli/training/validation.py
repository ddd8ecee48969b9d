"""Loss and BLEU on the validation set, shared among the ranks."""

import math

import numpy as np
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.state import Validation
from nmt_cli.config import MAX_POSITIONS
from nmt_cli.data.batching import plan_batches
from nmt_cli.data.dataset import Dataset, EncodedPairs
from nmt_cli.devices import is_out_of_memory
from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.lines import is_blank
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.updater import Updater
from nmt_cli.translation.translator import Translator

_MOST_PAIRS = 3000  # as newstest2013; more would take time from training, and choose no better


class Validator:
    def __init__(self, dataset: Dataset, ranks: Ranks, reporter: Reporter) -> None:
        self.ranks = ranks
        sources, references = dataset.text("valid")
        every = math.ceil(len(sources) / _MOST_PAIRS)
        sources, references = sources[::every], references[::every]
        self.sentence_count = len(sources)
        self.metric = bleu_metric([references], dataset.languages.target, reporter=reporter)
        self.sources, references = (
            sources[ranks.rank :: ranks.size],
            references[ranks.rank :: ranks.size],
        )
        encode = dataset.vocabulary.encode
        encoded = [
            (source[: MAX_POSITIONS - 1], target[: MAX_POSITIONS - 1])
            for text, source, target in zip(
                self.sources, encode(self.sources), encode(references, as_target=True), strict=True
            )
            if not is_blank(text)
        ]
        self.pairs = EncodedPairs.of(encoded, len(dataset.vocabulary), dataset.vocabulary.special)

    def __call__(self, updater: Updater, model: Model) -> Validation:
        loss, tokens = self.ranks.sum(self._loss(updater), int(self.pairs.lengths[:, 1].sum()))
        if not math.isfinite(loss):
            raise NmtError(
                "The validation loss is not finite, so these weights were not saved.\n"
                "Run again with a lower train.learning_rate, or with --precision bf16 or fp32."
            )
        precision = "auto" if self.ranks.device.type == "cpu" else updater.precision
        return Validation(self.bleu(model, 1, precision), loss / tokens)

    def bleu(self, model: Model, beam_size: int, precision: str) -> float:
        translator = Translator([model], self.ranks.device, precision)
        raw = not model.limits.copies_placeholders  # or else it learnt markup as tokens
        own = translator.translate(self.sources, beam_size=beam_size, raw=raw)
        outputs = [""] * self.sentence_count
        for rank, texts in enumerate(self.ranks.gather(own)):
            outputs[rank :: self.ranks.size] = texts
        return self.metric.corpus_score(outputs, None).score

    @torch.no_grad()
    def _loss(self, updater: Updater) -> float:
        updater.model.eval()
        total, lengths = 0.0, self.pairs.lengths
        batches = plan_batches(lengths, updater.max_tokens) if len(lengths) else []
        while batches:
            batch = batches.pop()
            try:
                total += updater.loss(self.pairs, batch).item()
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                updater.shrink_batches(lengths[batch])
                batches += np.array_split(batch, 2)
        return total
