"""A checkpoint: a model folder that also holds what training needs to go on."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.tensor_file import read_tensors, write_tensors
from nmt_cli.checkpoint.validation_metrics import BestMetric, Validation
from nmt_cli.config import Recipe, Settings
from nmt_cli.data.batching import Place, UpdateShape
from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_digests, digests_of, new_folder, reading

CHECKPOINT_FORMAT = Format("nmt checkpoint", 2, "training.json")
OPTIMIZER_FILE = "optimizer.safetensors"

# From when BLEU was the only metric.
_FORMER_NAMES = {"best_bleu": "best_score", "start_bleu": "start_score"}


@dataclass
class TrainingState:
    """There is no random state: every seed follows from the recipe's seed and `step`."""

    recipe: Recipe
    corpus: str  # a digest of the training pairs
    validation_set: str  # likewise
    shape: UpdateShape
    place: Place = field(default_factory=Place)
    step: int = 0
    seconds: float = 0
    loss_scale: float = 2.0**15  # used in fp16 only
    skipped_in_a_row: int = 0
    validated_step: int = 0
    validated_seconds: float = 0
    validation_took: float = 0  # seconds, the last time
    best_score: float | None = None  # by `metric`
    best_loss: float | None = None
    checkpoints_without_gain: int = 0
    automatic: list[str] = field(default_factory=list)  # settings that follow the run's length
    # The built-in recipes that the run has named, as they were then. Version 1 did not keep them.
    built_in: dict[str, Settings] | None = None
    parent: str | None = None  # the model that is fine-tuned
    inherited_pieces: int = 0  # in its vocabulary; any further ones are new
    start_score: float | None = None  # that it had, which is validated as update 0

    @property
    def metric(self) -> BestMetric:
        return BestMetric(self.recipe.train.best_metric)

    @property
    def share_done(self) -> float:
        return self.recipe.train.share_done(self.step, self.seconds)

    @property
    def is_out_of_patience(self) -> bool:
        return 0 < self.recipe.train.patience <= self.checkpoints_without_gain

    @property
    def has_stopped_early(self) -> bool:
        return self.is_out_of_patience and self.share_done < 1

    @property
    def is_over(self) -> bool:
        return self.share_done == 1 or self.is_out_of_patience

    def position(self) -> dict[str, float]:
        minutes = round(self.seconds / 60, 2)
        return {"step": self.step, "epoch": self.place.epoch + 1, "minutes": minutes}

    def count_validation(self, result: Validation, took: float) -> bool:
        """Notes the result for the present step, and returns whether its score is the best."""
        score = self.metric.of(result)
        if self.step == 0:  # Patience ignores it, since a high rate may do harm before it helps.
            self.start_score = score
            return False
        has_best_score = self.metric.is_better(score, self.best_score)
        has_best_loss = self.best_loss is None or result.loss < self.best_loss
        if has_best_score:
            self.best_score = score
        if has_best_loss:
            self.best_loss = result.loss
        if has_best_score or has_best_loss:
            self.checkpoints_without_gain = 0
        else:
            self.checkpoints_without_gain += 1
        self.validated_step, self.validated_seconds = self.step, self.seconds
        self.validation_took = took
        return has_best_score and self.metric.is_better(score, self.start_score)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    state: TrainingState
    validation: Validation | None  # None if it was saved only so as not to lose work
    digests: dict[str, str]

    @staticmethod
    def open(folder: Path) -> "Checkpoint":
        header = CHECKPOINT_FORMAT.read(folder)
        with reading(folder / CHECKPOINT_FORMAT.header, NmtError):
            state = {
                _FORMER_NAMES.get(key, key): value for key, value in dict(header["state"]).items()
            }
            state["recipe"] = Recipe.from_settings(state["recipe"])
            state["shape"], state["place"] = UpdateShape(**state["shape"]), Place(**state["place"])
            validation = Validation(**header["validation"]) if header["validation"] else None
            return Checkpoint(folder, TrainingState(**state), validation, dict(header["digests"]))

    @staticmethod
    def write(
        folder: Path,
        model: Model,
        optimizer: dict[str, Tensor],
        state: TrainingState,
        validation: Validation | None,
    ) -> None:
        with new_folder(folder, replace=True) as draft:
            model.save(draft)
            write_tensors(draft / OPTIMIZER_FILE, optimizer)
            header = {
                "state": asdict(state) | {"recipe": state.recipe.settings()},
                "validation": asdict(validation) if validation else None,
                "digests": digests_of(draft),
            }
            CHECKPOINT_FORMAT.write(draft, header)

    def merit(self) -> tuple[float, ...]:
        """The higher the better. The loss decides among equal scores."""
        if self.validation is None:
            return ()
        metric = self.state.metric
        return metric.merit(metric.of(self.validation)), -self.validation.loss

    @property
    def is_worse_than_start(self) -> bool:
        metric, start_score = self.state.metric, self.state.start_score
        if self.validation is None or start_score is None:
            return False
        return metric.is_better(start_score, metric.of(self.validation))

    def change_search(self, recipe: Recipe) -> None:
        """Takes over the search of `recipe`, and whether that is to be fitted."""
        self.verify()  # Writing it anew would give damaged files a valid checksum.
        model = Model.load(self.folder).with_record(decode=recipe.decode)
        own = self.state.recipe
        train = replace(own.train, search=recipe.train.search)
        state = replace(self.state, recipe=replace(own, train=train, decode=recipe.decode))
        Checkpoint.write(self.folder, model, self.optimizer(), state, self.validation)

    def verify(self, with_optimizer: bool = True) -> None:
        names = [name for name in self.digests if with_optimizer or name != OPTIMIZER_FILE]
        check_digests(self.folder, {name: self.digests[name] for name in names})

    def optimizer(self) -> dict[str, Tensor]:
        return read_tensors(self.folder / OPTIMIZER_FILE)
