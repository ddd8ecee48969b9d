"""What a run tells its user and its log while it trains."""

import math
from dataclasses import asdict, dataclass

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.checkpoint.validation_metrics import Figures, Validation
from nmt_cli.training import schedule
from nmt_cli.training.log import Log
from nmt_cli.training.updater import Outcome, Updater

_LOG_EVERY = 20  # updates
_HIGHEST_LOSS = 100  # that is turned into a perplexity, which would overflow


@dataclass
class _Interval:
    """The updates since the last line of the log."""

    tokens: int = 0
    loss: float = 0
    seconds: float = 0


class Progress:
    def __init__(self, updater: Updater, log: Log, reporter: Reporter) -> None:
        self.updater, self.state, self.log, self.reporter = updater, updater.state, log, reporter
        self.interval = _Interval()
        self.speed_and_loss = ""

    def began(self) -> None:
        config, ranks = self.state.recipe.train, self.updater.ranks
        bounds = []
        if config.steps:
            bounds.append("1 update" if config.steps == 1 else f"{config.steps:,} updates")
        if config.minutes:
            bounds.append(f"{config.minutes:g} minutes")
        learning = sum(part.numel() for part in self.updater.optimizer.parameters.values())
        processes = f" in {ranks.size} processes" if ranks.size > 1 else ""
        self.reporter.note(
            f"Training {learning:,} parameters for {' or '.join(bounds)}, "
            f"on {ranks.device.type}{processes}, in {self.updater.precision}."
        )
        if self.state.step:
            self.reporter.note(f"Resuming after update {self.state.step:,}.")

    def updated(self, outcome: Outcome, rate: float, seconds: float) -> None:
        state = self.state
        if outcome.loss is None:
            self.log.add("skipped")
            if self.updater.precision != "fp16":  # There, it is how the loss scale finds its level.
                self.reporter.warn(f"Skipped update {state.step:,}: its gradient is not finite.")
            return
        self.interval.tokens += outcome.tokens
        self.interval.loss += outcome.loss * outcome.tokens
        self.interval.seconds += seconds
        is_first = not self.speed_and_loss
        if is_first or state.step % _LOG_EVERY == 0 or schedule.checkpoint_is_due(state):
            self._log_interval(rate)
        if not state.is_over:
            self._show(state.share_done)

    def validated(self, result: Validation, is_best: bool) -> None:
        perplexity = math.exp(min(result.loss, _HIGHEST_LOSS))
        figures = {name: value for name, value in asdict(result).items() if value is not None}
        self.log.add("validation", **figures, perplexity=perplexity)
        when = f"Update {self.state.step:,}, epoch {self.state.place.epoch + 1}"
        if self.state.step == 0:
            when = "Before fine-tuning"
        best = f" (best {self.state.metric.title})" if is_best else ""
        lines = [
            f"{when}: validation loss {result.loss:.3f}, perplexity {perplexity:,.2f}, "
            f"greedy {self._scores(figures)}{best}"
        ]
        for name, own in (result.directions or {}).items():
            lines.append(f"  {name}: loss {own['loss']:.3f}, {self._scores(own)}")
        self.reporter.note("\n".join(lines))

    def _scores(self, figures: Figures) -> str:
        scores = f"BLEU {figures['bleu']:.2f}"
        if self.state.metric.name == "chrf":
            scores += f", chrF {figures['chrf']:.2f}"
        return scores

    def ended(self) -> None:
        self._show(1)
        if self.state.has_stopped_early:
            self.reporter.note(f"Stopped early. {how_to_extend(self.state)}")

    def _log_interval(self, rate: float) -> None:
        tokens = self.interval.tokens
        loss, speed = self.interval.loss / tokens, tokens / self.interval.seconds
        self.log.add(
            "update", loss=loss, learning_rate=rate, tokens=tokens, tokens_per_second=speed
        )
        self.speed_and_loss = f"{speed:,.0f} tokens/s, loss {loss:.2f}"
        self.interval = _Interval()

    def _show(self, share_done: float) -> None:
        detail = self.speed_and_loss
        metric, best_score = self.state.metric, self.state.best_score
        if best_score is not None:
            detail += f", best {metric.title} {metric.show(best_score)}"
        self.reporter.progress("Training", share_done, 1, detail)


def how_to_extend(state: TrainingState) -> str:
    if state.has_stopped_early:
        count = state.checkpoints_without_gain
        return f"The last {count} checkpoints were no better; raise train.patience to go on."
    also_patience = ", and raise train.patience too" if state.is_out_of_patience else ""
    return (
        f"To train it further, raise --steps above {state.step:,} or --minutes above "
        f"{state.seconds / 60:.1f}{also_patience}."
    )
