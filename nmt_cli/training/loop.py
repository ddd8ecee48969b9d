"""The training loop, which every rank runs. Only the leader writes."""

import math
import time
from collections.abc import Callable
from contextlib import closing, nullcontext
from dataclasses import dataclass

import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import Checkpoint, Validation
from nmt_cli.data.batching import updates
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.mixture import Mixture
from nmt_cli.devices import Hardware, fastest_float, is_out_of_memory
from nmt_cli.errors import NmtError, StoppedError
from nmt_cli.model import Transformer
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.training import schedule
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.input_limits import input_limits
from nmt_cli.training.log import Log
from nmt_cli.training.start import Start, TrainRequest, open_run
from nmt_cli.training.updater import Outcome, Updater
from nmt_cli.training.validation import Validator
from nmt_cli.vocabulary.directions import Directions

_LOG_EVERY = 20  # updates
_SAVE_AT_LEAST_EVERY = 15 * 60  # seconds


def train_rank(
    request: TrainRequest, ranks: Ranks, should_stop: Callable[[], bool], reporter: Reporter
) -> None:
    dataset, run = Dataset(request.data), Run(request.output, reporter)
    opening = open_run(request, dataset, run, ranks, reporter)
    with opening if ranks.leads else nullcontext() as own:
        start = ranks.gather(own)[0]
        assert start
        if start.state.corpus != dataset.train_digest:
            raise NmtError(
                f"{request.data} is not the same data on rank {ranks.rank} as on rank 0."
            )
        try:
            with closing(Log(run, start.state, ranks.leads, request.tensorboard)) as log:
                _Loop(start, dataset, run, log, request.hardware, ranks, reporter).run(should_stop)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise NmtError(
                f"The model does not fit in the memory of {ranks.device}. Choose a smaller recipe."
            ) from None


@dataclass
class _Interval:
    """The updates since the last line of the log."""

    tokens: int = 0
    loss: float = 0
    seconds: float = 0


class _Loop:
    def __init__(
        self,
        start: Start,
        dataset: Dataset,
        run: Run,
        log: Log,
        hardware: Hardware,
        ranks: Ranks,
        reporter: Reporter,
    ) -> None:
        self.state, self.dataset, self.folder, self.ranks = start.state, dataset, run, ranks
        self.log, self.reporter = log, reporter if ranks.leads else SILENT
        if (precision := hardware.precision) == "auto":
            able = ranks.gather(fastest_float(ranks.device))  # unlike devices must still agree
            precision = max(able, key=["bf16", "fp16", "fp32"].index)
        torch.manual_seed(self.state.recipe.train.seed)
        transformer = Transformer(
            self.state.recipe.model, len(dataset.vocabulary), dataset.vocabulary.special
        ).initialize()
        earlier = Model.load(start.weights) if start.weights else None
        if earlier:
            transformer.load_state_dict(earlier.weights)
        self.limits = input_limits(
            dataset, self.state.recipe.train, earlier.limits if earlier else None
        )
        self.licence = earlier.record.licence if earlier else None
        self.updater = Updater(
            transformer, self.state, precision, ranks, reporter, hardware.compiled
        )
        if start.checkpoint:
            self.updater.optimizer.load(start.checkpoint.optimizer())
        self.validator = Validator(dataset, ranks, self.reporter)
        self.saved_seconds = self.state.seconds
        self.interval, self.detail = _Interval(), ""
        ranks.wait_for_all()
        for parameter in transformer.parameters():  # random numbers may differ between machines
            ranks.copy_from_leader(parameter.data)

    def run(self, should_stop: Callable[[], bool]) -> None:
        state, pairs = self.state, self.dataset.with_lessons
        if schedule.is_over(state) and not schedule.checkpoint_is_due(state):
            self.reporter.note(f"{self.folder.folder} is finished. {self._how_to_extend()}")
            return
        self._announce()
        self.updater.try_largest_batch(pairs)
        mixture = Mixture.of(self.dataset, state.recipe.train)
        stream = updates(
            pairs.lengths, mixture.epoch, state.shape, state.recipe.train.seed, state.place
        )
        origin = time.monotonic() - state.seconds
        while True:
            if schedule.checkpoint_is_due(state):
                self._save(self._validate())
                self._stop_if(self.ranks.sum(should_stop())[0])
            if schedule.is_over(state):
                break
            batches, state.place = next(stream)
            rate = schedule.learning_rate(state.recipe, state.step + 1, state.seconds)
            began = time.monotonic()
            outcome = self.updater.update(pairs, batches, rate)
            now = time.monotonic()
            # The leader's clock counts for all, and a signal to one rank stops all.
            state.seconds, stop = self.ranks.sum((now - origin) * self.ranks.leads, should_stop())
            self._record(outcome, rate, now - began)
            if stop or state.seconds - self.saved_seconds > _SAVE_AT_LEAST_EVERY:
                self._save(None)
            self._stop_if(stop)
        self._show_progress(1)
        if schedule.is_out_of_patience(state):
            self.reporter.note(f"Stopped early. {self._how_to_extend()}")

    def _stop_if(self, asked: float) -> None:
        if asked:
            raise StoppedError(
                f"Stopped and saved after update {self.state.step:,}. "
                "Run the same command to go on."
            )

    def _how_to_extend(self) -> str:
        if schedule.is_out_of_patience(self.state):
            count = self.state.checkpoints_without_gain
            return f"The last {count} checkpoints were no better; raise train.patience to go on."
        return (
            f"To train it further, raise --steps above {self.state.step:,} or --minutes above "
            f"{self.state.seconds / 60:.1f}."
        )

    def _announce(self) -> None:
        config, updater = self.state.recipe.train, self.updater
        bounds = [f"{config.steps:,} update{'s' * (config.steps != 1)}"] * bool(config.steps)
        bounds += [f"{config.minutes:g} minutes"] * bool(config.minutes)
        processes = f" in {self.ranks.size} processes" if self.ranks.size > 1 else ""
        self.reporter.note(
            f"Training {len(updater.gradients.flat):,} parameters for {' or '.join(bounds)}, "
            f"on {self.ranks.device.type}{processes}, in {updater.precision}."
        )
        if self.state.step:
            self.reporter.note(f"Resuming after update {self.state.step:,}.")

    def _record(self, outcome: Outcome, rate: float, seconds: float) -> None:
        state, interval = self.state, self.interval
        if outcome.loss is None:
            self.log.add("skipped")
            if self.updater.precision != "fp16":  # there, it is how the loss scale finds its level
                self.reporter.warn(f"Skipped update {state.step:,}: its gradient is not finite.")
            return
        interval.tokens += outcome.tokens
        interval.loss += outcome.loss * outcome.tokens
        interval.seconds += seconds
        if state.step % _LOG_EVERY == 0 or not self.detail or schedule.checkpoint_is_due(state):
            loss, speed = interval.loss / interval.tokens, interval.tokens / interval.seconds
            self.log.add(
                "update",
                loss=loss,
                learning_rate=rate,
                tokens=interval.tokens,
                tokens_per_second=speed,
            )
            self.detail = f"{speed:,.0f} tokens/s, loss {loss:.2f}"
            self.interval = _Interval()
        if not schedule.is_over(state):
            done = schedule.share_done(state.recipe.train, state.step, state.seconds)
            self._show_progress(done)

    def _show_progress(self, done: float) -> None:
        best = self.state.best_bleu
        detail = self.detail if best is None else f"{self.detail}, best BLEU {best:.1f}"
        self.reporter.progress("Training", done, 1, detail)

    def _validate(self) -> Validation:
        state, began = self.state, time.monotonic()
        result = self.validator(self.updater, self._model())
        [state.validation_took] = self.ranks.sum((time.monotonic() - began) * self.ranks.leads)
        better_bleu = state.best_bleu is None or result.bleu > state.best_bleu
        better_loss = state.best_loss is None or result.loss < state.best_loss
        state.best_bleu = result.bleu if better_bleu else state.best_bleu
        state.best_loss = result.loss if better_loss else state.best_loss
        gained = better_bleu or better_loss
        state.checkpoints_without_gain = 0 if gained else state.checkpoints_without_gain + 1
        state.validated_step, state.validated_seconds = state.step, state.seconds
        perplexity = math.exp(min(result.loss, 100))
        self.log.add("validation", loss=result.loss, perplexity=perplexity, bleu=result.bleu)
        self.reporter.note(
            f"Update {state.step:,}, epoch {state.place.epoch + 1}: validation loss "
            f"{result.loss:.3f}, perplexity {perplexity:,.2f}, greedy BLEU {result.bleu:.2f}"
            + (" (best BLEU)" if better_bleu else "")
        )
        return result

    def _save(self, validation: Validation | None) -> None:
        if self.ranks.leads:
            folder, optimizer = (
                self.folder.checkpoint_folder(self.state.step),
                self.updater.optimizer,
            )
            Checkpoint.write(folder, self._model(), optimizer.state, self.state, validation)
            self.folder.prune(self.state.recipe.train.average_last)
        self.saved_seconds = self.state.seconds
        self.ranks.wait_for_all()

    def _model(self) -> Model:
        recipe, dataset = self.state.recipe, self.dataset
        vocabulary, directions = dataset.vocabulary, Directions.only(dataset.languages)
        record = ModelRecord(
            recipe.model, recipe.decode, vocabulary.record, directions, self.limits, self.licence
        )
        return Model(record, vocabulary, self.updater.model.state_dict())
