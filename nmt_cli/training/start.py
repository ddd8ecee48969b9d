"""Where a run starts: from nothing, from another model, or from its own last checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run, find_model
from nmt_cli.checkpoint.state import Checkpoint, TrainingState
from nmt_cli.config import DecodeConfig, ModelConfig, Recipe, Settings, flatten
from nmt_cli.data.batching import UpdateShape
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.mixture import Mixture
from nmt_cli.devices import Hardware, check_precision, fastest_float
from nmt_cli.errors import DamagedError, NmtError, require
from nmt_cli.model import Transformer
from nmt_cli.storage import check_replaceable
from nmt_cli.text.languages import listed
from nmt_cli.training.auto import TrainingJob
from nmt_cli.training.compiled import check_compilable
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.recipe_files import NamedRecipe, read_recipe
from nmt_cli.training.resolution import Parent, resolve
from nmt_cli.training.warm_start import can_start_from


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
    # A model whose weights replace random ones, if they fit. It is not fine-tuned.
    warm_start: Path | None = None

    def named_recipe(self) -> NamedRecipe | None:
        return None if self.recipe == "auto" else NamedRecipe.read(self.recipe)

    def files(self) -> list[Path]:
        """Lists what training reads, besides the data."""
        named = self.named_recipe()
        files = list(named.files) if named else []
        if self.parent:
            files.append(self.parent)
        return files


@dataclass(frozen=True)
class Start:
    state: TrainingState
    weights: Path | None  # a model folder, or None for random weights
    checkpoint: Checkpoint | None = None
    is_warm: bool = False  # `weights` are those of a warm start.


def check_settings(request: TrainRequest) -> None:
    """Finds a mistyped recipe or value before anything is written or replaced."""
    if request.tensorboard:
        require("--tensorboard", tensorboard="tensorboard")
    check_precision(request.hardware.precision)
    if request.recipe == "auto":  # The sizes that must fit each other are not known yet.
        Recipe.from_settings({"model.d_k": 1, "model.d_v": 1} | request.overrides)
    else:
        Recipe.from_settings(read_recipe(request.recipe) | request.overrides)


@contextmanager
def open_run(
    request: TrainRequest, dataset: Dataset, run: Run, ranks: Ranks, reporter: Reporter
) -> Iterator[Start]:
    """Makes or reopens the run, and keeps other commands from writing it."""
    fresh = None
    if request.force or not RUN_FORMAT.is_in(run.folder):
        check_replaceable(run.folder, request.force, [request.data, *request.files()])
        # This can fail, and must do so before an old run is replaced.
        fresh = fresh_start(request, dataset, ranks, reporter)
        run.create(request.force, fresh.state.recipe.settings(), dataset.portrait())
    with run.claim():
        if checkpoint := run.resume_point():
            start = _resume(request, dataset, checkpoint, ranks, reporter)
            _share_search(run, start.state.recipe)
            yield start
        else:
            yield fresh or fresh_start(request, dataset, ranks, reporter)


def fresh_start(request: TrainRequest, dataset: Dataset, ranks: Ranks, reporter: Reporter) -> Start:
    weights = parent = None
    if request.parent:
        weights = find_model(request.parent, reporter)
        model = Model.load(weights)
        _check_fit(model, request, dataset, reporter)
        with torch.device("meta"):
            parameters = Transformer(model.config, len(model.vocabulary)).parameters()
        size = sum(parameter.numel() for parameter in parameters)
        settings = _settings_of(model.config, model.decode)
        parent = Parent(str(request.parent), settings, size, len(model.vocabulary))
    resolution = resolve(request.named_recipe(), request.overrides, _job(dataset, ranks), parent)
    for note in resolution.notes:
        reporter.note(note)
    recipe, config = resolution.recipe, resolution.recipe.train
    if request.hardware.compiled:
        precision = request.hardware.precision
        if precision == "auto":
            precision = fastest_float(ranks.device)
        check_compilable(recipe.model, ranks.device, precision)
    _warn_of_idle_settings(recipe, request.overrides, reporter)
    lengths = dataset.with_examples.lengths[Mixture.of(dataset, config).epoch(0)]
    shape = UpdateShape.fit(
        lengths, config.tokens_per_update, config.max_tokens, config.min_batches_per_update
    )
    state = TrainingState(
        recipe,
        dataset.train_digest,
        dataset.valid_digest,
        shape,
        automatic=resolution.automatic,
        built_in=resolution.built_in,
        parent=parent.name if parent else None,
        inherited_pieces=parent.pieces if parent else 0,
    )
    if request.warm_start and can_start_from(request.warm_start, recipe.model):
        reporter.note(f"Starting from the weights of {request.warm_start}.")
        return Start(state, request.warm_start, is_warm=True)
    return Start(state, weights)


def planned_tokens_per_update(request: TrainRequest, ranks: Ranks) -> int:
    """Tells how large the run's updates will be, before any process has opened it."""
    if RUN_FORMAT.is_in(request.output) and not request.force:
        checkpoints = Run(request.output).checkpoints()
        if checkpoints:
            return checkpoints[-1].state.recipe.train.tokens_per_update
    start = fresh_start(request, Dataset(request.data), ranks, SILENT)
    return start.state.recipe.train.tokens_per_update


def _resume(
    request: TrainRequest,
    dataset: Dataset,
    checkpoint: Checkpoint,
    ranks: Ranks,
    reporter: Reporter,
) -> Start:
    stored, parent = checkpoint.state, None
    if request.parent:
        reporter.note(f"{request.output} has weights of its own, so --from is not read.")
    if name := stored.parent or request.parent:
        parent = Parent(str(name), _settings_of(stored.recipe.model, stored.recipe.decode))
    job = _job(dataset, ranks)
    resolution = resolve(request.named_recipe(), request.overrides, job, parent, stored)
    conflicts = list(resolution.conflicts)
    if not dataset.vocabulary.extends(Model.load(checkpoint.folder).vocabulary):
        conflicts.append(f"{request.data} has another vocabulary")
    elif stored.corpus != dataset.train_digest:
        conflicts.append(f"{request.data} holds another training corpus")
    elif stored.validation_set != dataset.valid_digest:
        conflicts.append(f"{request.data} holds another validation set")
    if conflicts:
        raise NmtError(
            f"{request.output} cannot go on like this: {'; '.join(conflicts)}.\n"
            "Undo the change, choose another output folder, or start anew with --force."
        )
    for note in resolution.notes:
        reporter.note(note)
    state = replace(
        stored,
        recipe=resolution.recipe,
        automatic=resolution.automatic,
        built_in=resolution.built_in,
    )
    return Start(state, checkpoint.folder, checkpoint)


def _share_search(run: Run, recipe: Recipe) -> None:
    """Gives every checkpoint the run's search, so that whatever is made from them has it too."""
    for checkpoint in run.checkpoints():
        own = checkpoint.state.recipe
        if (own.decode, own.train.search) != (recipe.decode, recipe.train.search):
            with suppress(DamagedError):  # It is reported when it is needed.
                checkpoint.change_search(recipe)


def _job(dataset: Dataset, ranks: Ranks) -> TrainingJob:
    return TrainingJob(
        pairs=len(dataset.train),
        epoch_tokens=dataset.summary["target_tokens"],
        device=ranks.device.type,
        ranks=ranks.size,
        threads=torch.get_num_threads(),
        precision=fastest_float(ranks.device),
    )


def _settings_of(model: ModelConfig, decode: DecodeConfig) -> Settings:
    return flatten({"model": asdict(model), "decode": asdict(decode)})


def _check_fit(parent: Model, request: TrainRequest, dataset: Dataset, reporter: Reporter) -> None:
    if not dataset.vocabulary.extends(parent.vocabulary):
        raise NmtError(
            f"{request.data} and {request.parent} have different vocabularies.\n"
            f"Prepare the data with: nmt preprocess --vocab-from {request.parent} ..."
        )
    directions = parent.record.directions
    trained = dataset.all_languages
    tuned = directions.tuned_for(trained)
    for direction in dataset.directions:
        if dataset.states_prompt and not tuned.has_prompt_of(direction):
            raise NmtError(
                f"{request.data} lacks the prompt that {request.parent} needs for "
                f"{direction.languages}.\n"
                f"Prepare the data with: nmt preprocess --vocab-from {request.parent} ..."
            )
    if new := [languages for languages in trained if not directions.find(languages)]:
        reporter.warn(
            f"{request.parent} does not translate {listed(new)} yet, so it must learn that "
            "from this corpus alone."
        )
    if len(list(islice(tuned, len(trained) + 1))) > len(trained):
        default = "" if len(trained) > 1 else f"{trained[0]} becomes the model's default. "
        reporter.note(
            f"{default}The model's other directions stay, but are not trained and may get worse: "
            f"keep {request.parent} for those."
        )


def _warn_of_idle_settings(recipe: Recipe, overrides: Settings, reporter: Reporter) -> None:
    config = recipe.train
    if "train.warmup_steps" in overrides and config.schedule == "linear" and config.learning_rate:
        reporter.warn("train.warmup_steps does nothing: the linear schedule warms up for a tenth.")
    if config.rdrop and not recipe.model.dropout and not config.word_dropout:
        reporter.warn("train.rdrop only costs time without model.dropout or train.word_dropout.")
