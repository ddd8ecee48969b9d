"""The learning rate (section 5.3), and when a run validates."""

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe, TrainConfig

_WARM_UP, _DECAY = 0.1, 0.7  # shares of a run on the linear schedule
_CHECKPOINTS_PER_RUN = 10  # unless train.checkpoint_every is set
_VALIDATION_SHARE = 0.08  # of a timed run, at most, after its first validation


def learning_rate(recipe: Recipe, step: int, seconds: float) -> float:
    """Returns the rate of update number `step`, counted from 1, which starts at `seconds`."""
    config, warmup = recipe.train, recipe.train.warmup_steps
    peak = config.learning_rate or (recipe.model.d_model * warmup) ** -0.5
    if config.schedule == "inverse_sqrt":
        return peak * min(step / warmup, (warmup / step) ** 0.5)
    done = config.share_done(step - 0.5, seconds)  # At an update's end, the last rate would be 0.
    return peak * min(done / _WARM_UP, 1, (1 - done) / _DECAY)


def checkpoint_is_due(state: TrainingState) -> bool:
    if state.step == state.validated_step:
        return False
    if state.is_over:
        return True
    config = state.recipe.train
    then = _checkpoints_passed(config, state.validated_step, state.validated_seconds)
    now = _checkpoints_passed(config, state.step, state.seconds)
    return now > then and _can_afford_validation(state)


def has_work_left(state: TrainingState) -> bool:
    return not state.is_over or checkpoint_is_due(state)


def _checkpoints_passed(config: TrainConfig, step: int, seconds: float) -> int:
    if config.checkpoint_every:
        return step // config.checkpoint_every
    rounding_error = 1e-9
    return int(config.share_done(step, seconds) * _CHECKPOINTS_PER_RUN + rounding_error)


def _can_afford_validation(state: TrainingState) -> bool:
    """Only a timed run asks the clock, so that any other stays exactly repeatable."""
    config = state.recipe.train
    if config.checkpoint_every or not config.minutes:
        return True
    return state.validation_took <= _VALIDATION_SHARE * (state.seconds - state.validated_seconds)
