"""The one place where a run's settings are decided. It looks at no run, model or device.

Each row overrides those above it:

    source                        a new run             a run that resumes
    ---------------------------   -------------------   --------------------------------------
    the defaults                  the paper's base      the paper's base
    the --from model              its dropout, search   the run's dropout and search
    auto                          its plan              all that the run stored
    or a built-in recipe          as it is today        as it was when the run first named it
    the user's recipe files       as they are today     as they are today
    the --from model              its shape             the run's shape
    --set, --steps, --minutes     as given              as given
"""

from dataclasses import asdict, dataclass, field

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import DecodeConfig, Recipe, Settings, differences, flatten
from nmt_cli.errors import NmtError
from nmt_cli.training import auto
from nmt_cli.training.recipe_files import NamedRecipe

# With the model's shape, these give a checkpoint's contents and place in the data their meaning.
_FIXED_FOR_A_RUN = (
    "train.seed",
    "train.tokens_per_update",
    "train.min_batches_per_update",
    "train.optimizer",
    "train.corpus_weights",
    "train.direction_temperature",
    "train.span_share",
    "train.copy_share",
    "train.embeddings",
    "train.pieces",
    "train.best_metric",
)


@dataclass(frozen=True)
class Parent:
    """The model to fine-tune."""

    name: str
    settings: Settings  # its tables `model` and `decode`
    parameters: int = 0
    pieces: int = 0


@dataclass(frozen=True)
class Resolution:
    recipe: Recipe
    automatic: list[str]  # as in TrainingState
    built_in: dict[str, Settings] | None  # likewise
    notes: list[str]
    conflicts: list[str]  # changes that a run cannot go on with


@dataclass
class _Chosen:
    """What `auto` or a named recipe asks for."""

    settings: Settings
    built_in: dict[str, Settings] | None
    automatic: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def resolve(
    named: NamedRecipe | None,
    overrides: Settings,
    job: auto.TrainingJob,
    parent: Parent | None = None,
    stored: TrainingState | None = None,
) -> Resolution:
    """`named` is None for `auto`, and `stored` is the last state of a run that resumes."""
    if named:
        chosen = _named(named, overrides, stored)
    elif stored:
        chosen = _resumed_auto(stored, overrides, job)
    else:
        chosen = _new_auto(overrides, job, parent)

    inherited = parent.settings if parent else {}
    if inherited.get("decode.length_ratio") and not stored:
        # That search was fitted to another corpus, and to a weaker model.
        inherited = inherited | flatten({"decode": asdict(DecodeConfig())})
        inherited["train.search"] = "fitted"
    elif parent and stored:
        inherited = inherited | {"train.search": stored.recipe.train.search}
    shape = {key: value for key, value in inherited.items() if _is_shape(key)}
    if parent and not stored and (changed := differences(shape, shape | overrides)):
        raise NmtError(
            f"Fine-tuning keeps the shape of {parent.name}, but {'; '.join(changed.values())}."
        )
    shape |= {key: value for key, value in overrides.items() if key in shape}
    settings = inherited | chosen.settings | shape
    if not named and _sets_search(overrides):
        settings["train.search"] = overrides.get("train.search", "given")
    recipe = Recipe.from_settings(settings)

    changes = differences(stored.recipe.settings(), recipe.settings()) if stored else {}
    conflicts = [changes[key] for key in changes if key in _FIXED_FOR_A_RUN or _is_shape(key)]
    notes = chosen.notes + _describe(changes)
    return Resolution(recipe, chosen.automatic, chosen.built_in, notes, conflicts)


def _named(named: NamedRecipe, overrides: Settings, stored: TrainingState | None) -> _Chosen:
    own = named.own_settings | overrides
    remembered = stored.built_in if stored else {}
    if not named.built_in:
        return _Chosen(own, remembered)
    if stored and remembered is None:
        # The first release stored only the outcome, which therefore stands for the recipe.
        remembered = {named.built_in: stored.recipe.settings()}
    remembered = {named.built_in: named.built_in_settings} | (remembered or {})
    then = remembered[named.built_in]
    chosen = _Chosen(then | own, remembered)
    today = named.built_in_settings
    if kept := [key for key in today if key not in own and today[key] != then.get(key)]:
        chosen.notes.append(
            f"The run keeps its own {', '.join(kept)}, where the recipe '{named.built_in}' now "
            "differs. --set changes them."
        )
    return chosen


def _new_auto(overrides: Settings, job: auto.TrainingJob, parent: Parent | None) -> _Chosen:
    purpose = f"for {job.pairs:,} pairs on {job.device}"
    if parent:
        name, settings = auto.plan_fine_tuning(job.epoch_tokens, parent.parameters, overrides)
        return _Chosen(settings, {}, notes=[f"Recipe auto chose '{name}' {purpose}."])
    name, settings = auto.plan(job.epoch_tokens, auto.token_budgets(job, overrides), overrides)
    dropout, word_dropout, weight_decay = (settings[key] for key in auto.REGULARIZERS)
    note = (
        f"Recipe auto chose '{name}' {purpose}: dropout {dropout:g}, word dropout "
        f"{word_dropout:g}, weight decay {weight_decay:g}, "
        f"{settings['train.tokens_per_update']:,} tokens an update."
    )
    return _Chosen(settings, {}, [key for key in auto.REGULARIZERS if key not in overrides], [note])


def _resumed_auto(stored: TrainingState, overrides: Settings, job: auto.TrainingJob) -> _Chosen:
    """Keeps the run's own settings, but regularises a run that is extended for its new length."""
    before = stored.recipe.train
    settings = stored.recipe.settings() | overrides
    automatic = [key for key in stored.automatic if key not in overrides]
    steps, minutes = settings["train.steps"], settings["train.minutes"]
    if minutes == before.minutes and steps in (0, before.steps):
        # The same --minutes must not lift the bound on updates that `auto` added to it.
        settings["train.steps"] = before.steps
    elif automatic:
        Recipe.from_settings(settings)  # A bad bound gets its usual message.
        steps_in_time = 60 * minutes * stored.step / stored.seconds
        updates = min(bound for bound in (steps, steps_in_time) if bound)
        tokens = updates * settings["train.tokens_per_update"]
        regularization = auto.regularization(tokens, job.epoch_tokens, settings)
        settings |= {key: regularization[key] for key in automatic}
    return _Chosen(settings, stored.built_in, automatic)


def _describe(changes: dict[str, str]) -> list[str]:
    """Says what changes in a run that resumes. Its new length is announced anyway."""
    search, updates = [], []
    for key, change in changes.items():
        if key.startswith("decode.") or key == "train.search":
            search.append(change)
        elif key not in ("train.steps", "train.minutes"):
            updates.append(change)
    notes = []
    if search:
        notes.append(f"In the run's models from now on, {'; '.join(search)}.")
    if updates:
        notes.append(f"For further updates only, {'; '.join(updates)}.")
    return notes


def _sets_search(overrides: Settings) -> bool:
    return any(key.startswith("decode.") for key in overrides)


def _is_shape(key: str) -> bool:
    return key.startswith("model.") and key != "model.dropout"
