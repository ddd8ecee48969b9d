"""Loss, BLEU and chrF on the validation set, shared among the ranks."""

import math
import random

import numpy as np
import torch
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.chrf import CHRF

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.data.batching import plan_batches
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.data.span_examples import with_tokens_for_own_spans
from nmt_cli.devices import is_out_of_memory
from nmt_cli.errors import NmtError
from nmt_cli.scoring.metrics import RunningScore, bleu_metric
from nmt_cli.text.lines import is_blank, normalize
from nmt_cli.text.placeholder_tokens import spaces_last
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.updater import Updater
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.framing import Framing

_MOST_PAIRS = 3000  # as newstest2013; more would take time from training, and choose no better


class Validator:
    """A model that is fine-tuned may start without placeholder tokens, and learn them.

    So that its scores compare, it is always validated as a user would run it, and never raw.
    """

    def __init__(
        self, dataset: Dataset, ranks: Ranks, reporter: Reporter, is_fine_tuning: bool = False
    ) -> None:
        self.ranks, self.is_fine_tuning = ranks, is_fine_tuning
        sources, references = dataset.text("valid")
        every = math.ceil(len(sources) / _MOST_PAIRS)
        sources, references = sources[::every], references[::every]
        self.metrics = {
            "bleu": bleu_metric(None, dataset.languages.target, reporter=reporter),
            "chrf": CHRF(),
        }
        self.sources, self.references = sources, references
        pairs = [pair for pair in zip(sources, references, strict=True) if not is_blank(pair[0])]
        with_tokens = is_fine_tuning and bool(dataset.vocabulary.placeholder_tokens)
        self.pairs = _encode(pairs, dataset, with_tokens)

    def __call__(self, updater: Updater, model: Model) -> Validation:
        [loss] = self.ranks.sum(self._loss(updater))
        if not math.isfinite(loss):
            raise NmtError(
                "The validation loss is not finite, so these weights were not saved.\n"
                "Run again with a lower train.learning_rate, or with --precision bf16 or fp32."
            )
        precision = "auto" if self.ranks.device.type == "cpu" else updater.precision
        scores = self.scores(model, 1, precision)
        return Validation(loss=loss / int(self.pairs.lengths[:, 1].sum()), **scores)

    def scores(self, model: Model, beam_size: int, precision: str) -> dict[str, float]:
        translator = Translator([model], self.ranks.device, precision)
        raw = not model.limits.copies_placeholders and not self.is_fine_tuning
        share = self.sources[self.ranks.rank :: self.ranks.size]
        own = translator.translate(share, beam_size=beam_size, raw=raw)
        outputs = [""] * len(self.sources)
        for rank, texts in enumerate(self.ranks.gather(own)):
            outputs[rank :: self.ranks.size] = texts
        return {
            name: _corpus_score(metric, outputs, self.references)
            for name, metric in self.metrics.items()
        }

    def loss_of(self, model: Model, precision: str) -> float:
        """The loss of a model that is not in training, such as an average, over all its pieces."""
        translator = Translator([model], self.ranks.device, precision)
        found = [each for each in translator.rescore(self.sources, self.references) if each]
        return -sum(each.log_prob for each in found) / max(1, sum(each.pieces for each in found))

    @torch.no_grad()
    def _loss(self, updater: Updater) -> float:
        updater.model.eval()
        total, lengths = 0.0, self.pairs.lengths
        share = np.arange(self.ranks.rank, len(lengths), self.ranks.size)
        plan = plan_batches(lengths[share], updater.max_tokens) if len(share) else []
        batches = [share[batch] for batch in plan]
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


def _corpus_score(metric: Metric, outputs: list[str], references: list[str]) -> float:
    running = RunningScore(metric)
    for output, reference in zip(outputs, references, strict=True):
        running.add(output, [reference])
    return running.score()


def _encode(pairs: list[tuple[str, str]], dataset: Dataset, with_tokens: bool) -> EncodedPairs:
    """Encodes the pairs as those of training are, but cuts a long one short and drops none."""
    vocabulary, rng = dataset.vocabulary, random.Random(0)
    framing, encoded = Framing(vocabulary, dataset.prompt), []
    for source, target in pairs:
        source, target = normalize(source), normalize(target)
        if with_tokens and (example := with_tokens_for_own_spans(source, target, rng)):
            source, target = map(spaces_last, example)
        [source_ids] = vocabulary.encode_as_is([source])
        [target_ids] = vocabulary.encode_as_is([target], as_target=True)
        encoded.append((source_ids[: framing.longest_source], target_ids[: framing.longest_target]))
    return EncodedPairs.of(encoded, len(vocabulary), vocabulary.special).framed(framing)
