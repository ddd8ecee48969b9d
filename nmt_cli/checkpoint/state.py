"""A checkpoint: a model folder that also holds what training needs to go on."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model, read_tensors, write_tensors
from nmt_cli.config import Recipe
from nmt_cli.data.batching import Place, UpdateShape
from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_digests, digests_of, new_folder, reading

CHECKPOINT_FORMAT = Format("nmt checkpoint", 2, "training.json")
OPTIMIZER_FILE = "optimizer.safetensors"


@dataclass(frozen=True)
class Validation:
    bleu: float
    loss: float  # per target token, without label smoothing

    def merit(self) -> tuple[float, float]:
        return self.bleu, -self.loss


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
    best_bleu: float | None = None
    best_loss: float | None = None
    checkpoints_without_gain: int = 0
    automatic: list[str] = field(default_factory=list)  # settings that follow the run's length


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
            state = dict(header["state"])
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

    def verify(self, with_optimizer: bool = True) -> None:
        names = [name for name in self.digests if with_optimizer or name != OPTIMIZER_FILE]
        check_digests(self.folder, {name: self.digests[name] for name in names})

    def optimizer(self) -> dict[str, Tensor]:
        return read_tensors(self.folder / OPTIMIZER_FILE)
