"""The learning rate (section 5.3), and when a run validates and ends."""

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe, TrainConfig

_WARM_UP, _DECAY = 0.1, 0.7  # shares of a run on the linear schedule
_CHECKPOINTS_PER_RUN = 10  # unless train.checkpoint_every is set
_VALIDATION_SHARE = 0.08  # of a timed run, at most, after its first validation


def share_done(config: TrainConfig, step: float, seconds: float) -> float:
    """Of the steps or of the minutes, whichever is nearer its end."""
    of_steps = step / config.steps if config.steps else 0
    of_time = seconds / (60 * config.minutes) if config.minutes else 0
    return min(1, max(of_steps, of_time))


def learning_rate(recipe: Recipe, step: int, seconds: float) -> float:
    """For update number `step`, counted from 1, which starts `seconds` into the run."""
    config, warmup = recipe.train, recipe.train.warmup_steps
    peak = config.learning_rate or (recipe.model.d_model * warmup) ** -0.5
    if config.schedule == "inverse_sqrt":
        return peak * min(step / warmup, (warmup / step) ** 0.5)
    done = share_done(config, step - 0.5, seconds)
    return peak * min(done / _WARM_UP, 1, (1 - done) / _DECAY)


def is_over(state: TrainingState) -> bool:
    config = state.recipe.train
    return share_done(config, state.step, state.seconds) == 1 or is_out_of_patience(state)


def is_out_of_patience(state: TrainingState) -> bool:
    return 0 < state.recipe.train.patience <= state.checkpoints_without_gain


def checkpoint_is_due(state: TrainingState) -> bool:
    config = state.recipe.train

    def interval(step: int, seconds: float) -> int:
        if config.checkpoint_every:
            return step // config.checkpoint_every
        return int(share_done(config, step, seconds) * _CHECKPOINTS_PER_RUN + 1e-9)

    last = interval(state.validated_step, state.validated_seconds)
    is_new = state.step > state.validated_step
    is_next = interval(state.step, state.seconds) > last and _can_afford_validation(state)
    return is_new and (is_over(state) or is_next)


def _can_afford_validation(state: TrainingState) -> bool:
    """Only a timed run asks the clock, so that any other stays exactly repeatable."""
    config = state.recipe.train
    if config.checkpoint_every or not config.minutes:
        return True
    return state.validation_took <= _VALIDATION_SHARE * (state.seconds - state.validated_seconds)
