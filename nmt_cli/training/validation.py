"""Loss, BLEU and chrF on the validation set, shared among the ranks."""

import math
import random
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.chrf import CHRF

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.validation_metrics import Figures, Validation, mean_figures
from nmt_cli.data.batching import plan_batches
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.data.span_examples import with_tokens_for_own_spans
from nmt_cli.devices import is_out_of_memory
from nmt_cli.errors import NmtError
from nmt_cli.scoring.metrics import RunningScore, bleu_metric
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import is_blank, normalize
from nmt_cli.text.placeholder_tokens import spaces_last
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.updater import Updater
from nmt_cli.translation.translator import Translator, towards
from nmt_cli.vocabulary.directions import Direction
from nmt_cli.vocabulary.framing import Framing

_MOST_PAIRS = 3000  # as newstest2013; more would take time from training, and choose no better
_LEAST_SHARE = 500  # Several directions share those pairs, but each may have this many.


@dataclass(frozen=True)
class _ValidationSet:
    """That of one direction."""

    languages: Languages
    sources: list[str]
    references: list[str]
    pairs: EncodedPairs
    metrics: dict[str, Metric]


class Validator:
    """A model that is fine-tuned may start without placeholder tokens, and learn them.

    So that its scores compare, it is always validated as a user would run it, and never raw.
    """

    def __init__(
        self, dataset: Dataset, ranks: Ranks, reporter: Reporter, is_fine_tuning: bool = False
    ) -> None:
        self.ranks, self.is_fine_tuning = ranks, is_fine_tuning
        with_tokens = is_fine_tuning and bool(dataset.vocabulary.placeholder_tokens)
        self._sets = [
            _read_set(dataset, each, with_tokens, reporter) for each in dataset.directions
        ]

    @property
    def pairs(self) -> EncodedPairs:
        """Those of all directions."""
        ids = np.concatenate([each.pairs.ids for each in self._sets])
        lengths = np.concatenate([each.pairs.lengths for each in self._sets])
        return replace(self._sets[0].pairs, ids=ids, lengths=lengths)

    def __call__(self, updater: Updater, model: Model) -> Validation:
        losses = self.ranks.sum(*(self._loss(updater, each.pairs) for each in self._sets))
        if not all(map(math.isfinite, losses)):
            raise NmtError(
                "The validation loss is not finite, so these weights were not saved.\n"
                "Run again with a lower train.learning_rate, or with --precision bf16 or fp32."
            )
        precision = "auto" if self.ranks.device.type == "cpu" else updater.precision
        figures = self._scores_by_direction(model, 1, precision)
        for each, loss in zip(self._sets, losses, strict=True):
            figures[str(each.languages)]["loss"] = loss / int(each.pairs.lengths[:, 1].sum())
        return Validation.of(figures)

    def scores(self, model: Model, beam_size: int, precision: str) -> Figures:
        return mean_figures(self._scores_by_direction(model, beam_size, precision).values())

    def loss_of(self, model: Model, precision: str) -> float:
        """The loss of a model that is not in training, such as an average, over all its pieces."""
        losses = []
        for each, translator in self._with_translators(model, precision):
            found = list(filter(None, translator.rescore(each.sources, each.references)))
            pieces = sum(likelihood.pieces for likelihood in found)
            losses.append(-sum(likelihood.log_prob for likelihood in found) / max(1, pieces))
        return fmean(losses)

    def _scores_by_direction(
        self, model: Model, beam_size: int, precision: str
    ) -> dict[str, Figures]:
        raw = not model.limits.copies_placeholders and not self.is_fine_tuning
        scores = {}
        for each, translator in self._with_translators(model, precision):
            share = each.sources[self.ranks.rank :: self.ranks.size]
            own = translator.translate(share, beam_size=beam_size, raw=raw)
            outputs = [""] * len(each.sources)
            for rank, texts in enumerate(self.ranks.gather(own)):
                outputs[rank :: self.ranks.size] = texts
            scores[str(each.languages)] = {
                name: _corpus_score(metric, outputs, each.references)
                for name, metric in each.metrics.items()
            }
        return scores

    def _with_translators(
        self, model: Model, precision: str
    ) -> list[tuple[_ValidationSet, Translator]]:
        first = Translator([model.towards(self._sets[0].languages)], self.ranks.device, precision)
        return [(each, towards(first, each.languages)) for each in self._sets]

    @torch.no_grad()
    def _loss(self, updater: Updater, pairs: EncodedPairs) -> float:
        updater.model.eval()
        total, lengths = 0.0, pairs.lengths
        share = np.arange(self.ranks.rank, len(lengths), self.ranks.size)
        plan = plan_batches(lengths[share], updater.max_tokens) if len(share) else []
        batches = [share[batch] for batch in plan]
        while batches:
            batch = batches.pop()
            try:
                total += updater.loss(pairs, batch).item()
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


def _read_set(
    dataset: Dataset, direction: Direction, with_tokens: bool, reporter: Reporter
) -> _ValidationSet:
    languages = direction.languages
    sources, references = dataset.text("valid", languages)
    every = math.ceil(len(sources) / max(_LEAST_SHARE, _MOST_PAIRS // len(dataset.directions)))
    sources, references = sources[::every], references[::every]
    texts = [pair for pair in zip(sources, references, strict=True) if not is_blank(pair[0])]
    pairs = _encode(texts, Framing(dataset.vocabulary, direction.prompt), with_tokens)
    metrics = {"bleu": bleu_metric(None, languages.target, reporter=reporter), "chrf": CHRF()}
    return _ValidationSet(languages, sources, references, pairs, metrics)


def _encode(pairs: list[tuple[str, str]], framing: Framing, with_tokens: bool) -> EncodedPairs:
    """Encodes the pairs as those of training are, but cuts a long one short and drops none."""
    vocabulary, rng, encoded = framing.vocabulary, random.Random(0), []
    for source, target in pairs:
        source, target = normalize(source), normalize(target)
        if with_tokens and (example := with_tokens_for_own_spans(source, target, rng)):
            source, target = map(spaces_last, example)
        [source_ids] = vocabulary.encode_as_is([source])
        [target_ids] = vocabulary.encode_as_is([target], as_target=True)
        encoded.append((source_ids[: framing.longest_source], target_ids[: framing.longest_target]))
    return EncodedPairs.of(encoded, len(vocabulary), vocabulary.special).framed(framing)
