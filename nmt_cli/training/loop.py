"""The training loop, which every rank runs. Only the leader writes."""

import time
from collections.abc import Callable

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import Checkpoint
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.data.batching import updates
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.mixture import Mixture
from nmt_cli.data.subword_sampling import SubwordSampler
from nmt_cli.errors import StoppedError
from nmt_cli.training import schedule
from nmt_cli.training.progress import Progress
from nmt_cli.training.trained_model import TrainedModel
from nmt_cli.training.updater import Updater
from nmt_cli.training.validation import Validator

_SAVE_AT_LEAST_EVERY = 15 * 60  # seconds


class Loop:
    def __init__(
        self,
        updater: Updater,
        trained: TrainedModel,
        validator: Validator,
        run: Run,
        progress: Progress,
    ) -> None:
        self.updater, self.state, self.ranks = updater, updater.state, updater.ranks
        self.trained, self.validator = trained, validator
        self.run, self.progress = run, progress
        self.saved_seconds = self.state.seconds

    def train(self, dataset: Dataset, should_stop: Callable[[], bool]) -> None:
        state, config, pairs = self.state, self.state.recipe.train, dataset.with_examples
        self.progress.began()
        self.updater.try_largest_batch(pairs)
        if state.parent and state.step == 0 and state.start_score is None:
            self._validate_and_save(self.trained.as_it_came())
        mixture = Mixture.of(dataset, config)
        stream = updates(pairs.lengths, mixture.epoch, state.shape, config.seed, state.place)
        sampler = self._subword_sampler(dataset)
        origin = time.monotonic() - state.seconds
        while True:
            if schedule.checkpoint_is_due(state):
                self._validate_and_save(self.trained.whole())
                if self._any_rank(should_stop()):
                    raise self._stopped()
            if state.is_over:
                break
            batches, state.place = next(stream)
            rate = schedule.learning_rate(state.recipe, state.step + 1, state.seconds)
            began = time.monotonic()
            seen = pairs
            if sampler:
                seen, batches = sampler.sample(pairs, batches, config.seed, state.step)
            outcome = self.updater.update(seen, batches, rate)
            now = time.monotonic()
            # The leader's clock counts for all ranks, and a signal to one of them stops all.
            seconds = now - origin if self.ranks.leads else 0
            state.seconds, must_stop = self.ranks.sum(seconds, should_stop())
            self.progress.updated(outcome, rate, now - began)
            if must_stop or state.seconds - self.saved_seconds > _SAVE_AT_LEAST_EVERY:
                self._save(self.trained.whole(), None)
            if must_stop:
                raise self._stopped()
        self.progress.ended()

    def _subword_sampler(self, dataset: Dataset) -> SubwordSampler | None:
        chance, vocabulary = self.state.recipe.train.subword_sampling, dataset.vocabulary
        if not chance:
            return None
        fixed = [*dataset.prompt_ids, *self.updater.rows.absent(len(vocabulary))]
        return SubwordSampler(vocabulary, chance, fixed)

    def _validate_and_save(self, model: Model) -> None:
        began = time.monotonic()
        result = self.validator(self.updater, model)
        [took] = self.ranks.sum(time.monotonic() - began if self.ranks.leads else 0)
        is_best = self.state.count_validation(result, took)
        self.progress.validated(result, is_best)
        self._save(model, result)

    def _save(self, model: Model, validation: Validation | None) -> None:
        if self.ranks.leads:
            folder = self.run.checkpoint_folder(self.state.step)
            optimizer = self.updater.optimizer.state
            Checkpoint.write(folder, model, optimizer, self.state, validation)
            config = self.state.recipe.train
            self.run.prune(max(config.keep_last, config.average_last))
        self.saved_seconds = self.state.seconds
        self.ranks.wait_for_all()

    def _any_rank(self, condition: bool) -> bool:
        return self.ranks.sum(condition)[0] > 0

    def _stopped(self) -> StoppedError:
        return StoppedError(
            f"Stopped and saved after update {self.state.step:,}. Run the same command to go on."
        )
