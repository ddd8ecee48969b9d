"""Where a run starts: from nothing, from another model, or from its own last checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run, find_model
from nmt_cli.checkpoint.state import Checkpoint, TrainingState
from nmt_cli.config import Recipe, Settings, differences, flatten, read_recipe, recipe_files
from nmt_cli.data.batching import UpdateShape
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.mixture import Mixture
from nmt_cli.devices import Hardware, check_precision, fastest_float
from nmt_cli.errors import NmtError, require
from nmt_cli.reporter import Reporter
from nmt_cli.storage import check_replaceable
from nmt_cli.training.auto import Choice, auto_choice, resumed_choice
from nmt_cli.training.compiled import check_compilable
from nmt_cli.training.distributed.ranks import Ranks

# With the model's shape, these give the checkpoint's contents and place in the data their meaning.
_FIXED_FOR_A_RUN = (
    "train.seed",
    "train.tokens_per_update",
    "train.min_batches_per_update",
    "train.optimizer",
    "train.corpus_weights",
    "train.span_share",
)


@dataclass(frozen=True)
class TrainRequest:
    data: Path
    output: Path
    recipe: str = "auto"
    overrides: Settings = field(default_factory=dict)
    parent: Path | None = None  # the model to fine-tune
    hardware: Hardware = field(default_factory=Hardware)
    processes: int | None = None
    force: bool = False
    tensorboard: bool = False

    def files(self) -> list[Path]:
        """What it reads, besides the data."""
        recipes = {} if self.recipe == "auto" else recipe_files(self.recipe)
        return [*recipes, *filter(None, [self.parent])]

    def search(self) -> Settings:
        """The fields of `DecodeConfig` that it sets. `auto` leaves those not named as they are."""
        if self.recipe != "auto":
            return asdict(Recipe.from_settings(read_recipe(self.recipe) | self.overrides).decode)
        named = (key for key in self.overrides if key.startswith("decode."))
        return {key.removeprefix("decode."): self.overrides[key] for key in named}


@dataclass(frozen=True)
class Start:
    state: TrainingState
    weights: Path | None  # a model folder; None for random weights
    checkpoint: Checkpoint | None = None


def check_settings(request: TrainRequest) -> None:
    """Finds a mistyped recipe or value before anything is written or replaced."""
    if request.tensorboard:
        require("--tensorboard", tensorboard="tensorboard")
    check_precision(request.hardware.precision)
    if request.recipe != "auto":
        Recipe.from_settings(read_recipe(request.recipe) | request.overrides)
    else:  # the sizes that must fit each other are not known yet
        Recipe.from_settings({"model.d_k": 1, "model.d_v": 1} | request.overrides)


@contextmanager
def open_run(
    request: TrainRequest, dataset: Dataset, run: Run, ranks: Ranks, reporter: Reporter
) -> Iterator[Start]:
    """Makes or reopens the run, and holds it."""
    fresh = None
    if request.force or not RUN_FORMAT.is_in(run.folder):
        check_replaceable(run.folder, request.force, [request.data, *request.files()])
        fresh = fresh_start(request, dataset, ranks, reporter)  # may fail, so before replacing
        run.create(request.force, fresh.state.recipe.settings(), dataset.portrait())
    with run.claim():
        if checkpoint := run.resume_point():
            if request.parent:
                reporter.note(f"{run.folder} has weights of its own, so --from is not read.")
            yield _resume(request, dataset, checkpoint, reporter)
        else:
            yield fresh or fresh_start(request, dataset, ranks, reporter)


def fresh_start(request: TrainRequest, dataset: Dataset, ranks: Ranks, reporter: Reporter) -> Start:
    if request.recipe == "auto":
        choice = auto_choice(dataset, ranks, bool(request.parent), request.overrides, reporter)
    else:
        choice = Choice(read_recipe(request.recipe) | request.overrides, [])
    settings = choice.settings
    parent = None
    if request.parent:
        parent = find_model(request.parent, reporter)
        settings = _with_shape_of(parent, settings, request, dataset, reporter)
    recipe = Recipe.from_settings(settings)
    config, precision = recipe.train, request.hardware.precision
    if request.hardware.compiled:
        precision = fastest_float(ranks.device) if precision == "auto" else precision
        check_compilable(recipe.model, ranks.device, precision)
    if (
        "train.warmup_steps" in request.overrides
        and config.schedule == "linear"
        and config.learning_rate
    ):
        reporter.warn("train.warmup_steps does nothing: the linear schedule warms up for a tenth.")
    if config.rdrop and not recipe.model.dropout and not config.word_dropout:
        reporter.warn("train.rdrop only costs time without model.dropout or train.word_dropout.")
    lengths = dataset.with_lessons.lengths[Mixture.of(dataset, config).epoch(0)]
    shape = UpdateShape.fit(
        lengths, config.tokens_per_update, config.max_tokens, config.min_batches_per_update
    )
    digests = dataset.train_digest, dataset.valid_digest
    return Start(TrainingState(recipe, *digests, shape, automatic=choice.automatic), parent)


def _with_shape_of(
    parent: Path, settings: Settings, request: TrainRequest, dataset: Dataset, reporter: Reporter
) -> Settings:
    model = Model.load(parent)
    if model.vocabulary.digest != dataset.vocabulary.digest:
        raise NmtError(
            f"{request.data} and {request.parent} have different vocabularies.\n"
            f"Prepare the data with: nmt preprocess --vocab-from {request.parent} ..."
        )
    if model.languages != dataset.languages:
        reporter.warn(f"{request.parent} translates {model.languages}, not {dataset.languages}.")
    inherited = flatten({"model": asdict(model.config)})
    dropout = inherited.pop("model.dropout")
    if changed := differences(inherited, inherited | request.overrides):
        raise NmtError(
            f"Fine-tuning keeps the shape of {request.parent}, but {'; '.join(changed.values())}."
        )
    return {"model.dropout": dropout} | settings | inherited


def _resume(
    request: TrainRequest, dataset: Dataset, checkpoint: Checkpoint, reporter: Reporter
) -> Start:
    before = checkpoint.state.recipe.settings()
    if request.recipe == "auto":
        choice = resumed_choice(checkpoint.state, dataset, request.overrides)
    else:
        settings = read_recipe(request.recipe)
        if request.parent:
            settings = settings | {key: before[key] for key in before if _is_shape(key)}
            settings.setdefault("model.dropout", before["model.dropout"])
        choice = Choice(settings | request.overrides, [])
    recipe = Recipe.from_settings(choice.settings)
    changes = differences(before, recipe.settings())
    conflicts = [changes[key] for key in changes if key in _FIXED_FOR_A_RUN or _is_shape(key)]
    if Model.load(checkpoint.folder).vocabulary.digest != dataset.vocabulary.digest:
        conflicts.append(f"{request.data} has another vocabulary")
    elif checkpoint.state.corpus != dataset.train_digest:
        conflicts.append(f"{request.data} holds another training corpus")
    elif checkpoint.state.validation_set != dataset.valid_digest:
        conflicts.append(f"{request.data} holds another validation set")
    if conflicts:
        raise NmtError(
            f"{request.output} cannot go on like this: {'; '.join(conflicts)}.\n"
            "Undo the change, choose another output folder, or start anew with --force."
        )
    search = [key for key in changes if key.startswith("decode.")]
    if search:
        reporter.note(f"In models saved from now on, {'; '.join(changes[key] for key in search)}.")
    others = (*search, "train.steps", "train.minutes")
    if news := [changes[key] for key in changes if key not in others]:
        reporter.note(f"For further updates only, {'; '.join(news)}.")
    state = replace(checkpoint.state, recipe=recipe, automatic=choice.automatic)
    return Start(state, checkpoint.folder, checkpoint)


def _is_shape(key: str) -> bool:
    return key.startswith("model.") and key != "model.dropout"
