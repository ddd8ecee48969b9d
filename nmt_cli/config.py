"""Every setting with its default, the paper's base model. A recipe is a set of them."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, Literal, get_args, get_origin

from nmt_cli.errors import NmtError

MAX_POSITIONS = 1024  # pieces in a sentence, with its end token
MAX_PIECES = 250  # in a sentence that is trained on, unless the user asks for more
MAX_BEAM_SIZE = 256
METRICS = {"bleu": "BLEU", "chrf": "chrF", "chrfpp": "chrF++", "ter": "TER"}  # and their titles
_LAYERS, _DEPTHS = "model.layers", ("model.encoder_layers", "model.decoder_layers")

Settings = dict[str, Any]  # by dotted key, such as "model.heads"


def _between(default: Any, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True)
class _Table:
    """A table of a recipe, which checks its values against their types and ranges."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            least, most = setting.metadata.get("range", (0, math.inf))
            if wanted := _unmet(value, setting.type, least, most):
                raise NmtError(f"{self.name}.{setting.name} must be {wanted}, not {value!r}.")
            if isinstance(value, list):
                object.__setattr__(self, setting.name, tuple(value))


def _unmet(value: Any, kind: Any, least: float, most: float) -> str | None:
    """Says what `value` should have been, or returns None if it is that."""
    if get_origin(kind) is Literal:
        return None if value in get_args(kind) else f"one of {', '.join(get_args(kind))}"
    if get_origin(kind) is tuple:
        if not isinstance(value, list | tuple):
            return f"a list such as [1, 3], each {_number(float, least, most)}"
        for item in value:
            if wanted := _unmet(item, float, least, most):
                return f"a list such as [1, 3], each {wanted}"
        return None
    allowed = (int,) if kind is int else (int, float)
    if type(value) not in allowed or not least <= value <= most:
        return _number(kind, least, most)
    return None if value < 2**63 else "a number below 2^63"


def _number(kind: type, least: float, most: float) -> str:
    noun = "a whole number" if kind is int else "a number"
    if most == math.inf:
        return f"{noun} of {least:,} or more"
    return f"{noun} from {least:,} to {most:,}"


@dataclass(frozen=True)
class ModelConfig(_Table):
    name = "model"

    encoder_layers: int = _between(6, 1, 256)
    decoder_layers: int = _between(6, 1, 256)
    d_model: int = _between(512, 2, 16_384)
    d_ff: int = _between(2048, 1, 65_536)
    heads: int = _between(8, 1, 256)
    d_k: int = _between(0, 0, 16_384)  # 0: d_model / heads
    d_v: int = _between(0, 0, 16_384)
    dropout: float = _between(0.1, 0, 0.9)
    norm: Literal["post", "pre"] = "post"
    activation: Literal["relu", "gelu", "gelu_tanh", "swish"] = "relu"
    positions: Literal["sinusoidal", "learned", "per_stack", "relative"] = "sinusoidal"
    biases: Literal["none", "feed_forward", "all"] = "feed_forward"  # all: attention and logits too
    # The rest is for the published families of models. The defaults are the paper's.
    norm_type: Literal["layer", "rms"] = "layer"
    norm_epsilon: float = _between(1e-5, 1e-30, 1)
    embedding_norm: Literal["none", "layer"] = "none"
    feed_forward: Literal["plain", "gated"] = "plain"
    output: Literal["tied", "untied"] = "tied"  # tied: the embeddings are the output matrix
    relative_buckets: int = _between(32, 4, MAX_POSITIONS)
    relative_distance: int = _between(128, 3, 65_536)  # from here on, all share the last bucket

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.d_model % self.heads and not (self.d_k and self.d_v):
            raise NmtError(
                f"model.heads ({self.heads}) does not divide model.d_model ({self.d_model}).\n"
                "Change one of them, or set model.d_k and model.d_v."
            )
        if self.relative_distance <= self.relative_buckets // 2:
            raise NmtError("model.relative_distance must be above half of model.relative_buckets.")
        for key in ("d_k", "d_v"):
            object.__setattr__(self, key, getattr(self, key) or self.d_model // self.heads)

    @property
    def outgrows_fp16(self) -> bool:
        """Published models with RMSNorm were trained in bf16, and their residual stream is huge."""
        return self.norm_type == "rms"


@dataclass(frozen=True)
class TrainConfig(_Table):
    name = "train"

    steps: int = 100_000  # 0: no bound
    minutes: float = 0
    seed: int = 1
    tokens_per_update: int = _between(25_000, 1, 100_000_000)
    max_tokens: int = _between(4096, 1)
    min_batches_per_update: int = _between(0, 0, 4096)  # more mix more lengths
    corpus_weights: tuple[float, ...] = _between((), 0, 1_000_000)
    direction_temperature: float = _between(2, 1, 1000)  # 1: directions come by their sizes
    span_share: float = _between(0, 0, 1)  # of the pairs, given invented spans to carry
    copy_share: float = _between(0, 0, 1)  # of the pairs, given random numbers and names to copy
    label_smoothing: float = _between(0.1, 0, 0.9)
    word_dropout: float = _between(0, 0, 0.9)  # of the input pieces, on both sides, made unknown
    subword_sampling: float = _between(0, 0, 0.9)  # the chance that a piece is split in two
    rdrop: float = _between(0, 0, 100)  # R-Drop's weight; 0: each batch passes once
    optimizer: Literal["adam", "muon", "adafactor"] = "adam"
    embeddings: Literal["all", "new"] = "all"  # that learn; new: of the pieces that --from lacks
    pieces: Literal["all", "used"] = "all"  # in the softmax; used: those that the data has
    # What --precision auto multiplies in, on a CPU that lacks bf16.
    fallback_precision: Literal["fp32", "int16"] = "fp32"
    beta1: float = _between(0.9, 0, 0.9999)
    beta2: float = _between(0.98, 0, 0.9999)
    epsilon: float = _between(1e-9, 1e-30, 1)
    weight_decay: float = 0
    clip_norm: float = 0  # 0: no clipping
    schedule: Literal["inverse_sqrt", "linear"] = "inverse_sqrt"
    learning_rate: float = 0  # at the peak; 0: the paper's (d_model * warmup_steps) ** -0.5
    warmup_steps: int = _between(4000, 1)  # of the inverse_sqrt schedule
    checkpoint_every: int = 1500  # updates; 0: spread evenly over the run
    average_last: int = _between(5, 1)
    keep_last: int = _between(5, 1)  # checkpoints, if that is more than are averaged
    best_metric: Literal["bleu", "chrf", "loss"] = "bleu"  # that checkpoints are compared by
    patience: int = 0  # checkpoints without a better score; 0: never stop early
    search: Literal["given", "fitted"] = "given"  # fitted: `nmt run` mends output that is too short

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.steps and not self.minutes:
            raise NmtError("Training would never end: set train.steps or train.minutes.")

    def share_done(self, step: float, seconds: float) -> float:
        """Returns the share of the steps or of the minutes, whichever is nearer its end."""
        of_steps = step / self.steps if self.steps else 0
        of_time = seconds / (60 * self.minutes) if self.minutes else 0
        return min(1, max(of_steps, of_time))


@dataclass(frozen=True)
class DecodeConfig(_Table):
    name = "decode"

    beam_size: int = _between(4, 1, MAX_BEAM_SIZE)
    alpha: float = _between(0.6, 0, 10)
    length_penalty: Literal["gnmt", "power"] = "gnmt"
    min_length: int = _between(1, 0, MAX_POSITIONS - 1)
    max_length: int = _between(0, 0, MAX_POSITIONS - 1)  # 0: the source's length + 50
    # The length penalty stops growing at this many times the source's length; 0: never.
    length_ratio: float = _between(0, 0, 100)
    no_repeat: int = _between(0, 0, MAX_POSITIONS)  # So many pieces in a row never come twice.

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.max_length < self.min_length:
            raise NmtError(
                f"The least length ({self.min_length}) is above the greatest ({self.max_length})."
            )


@dataclass(frozen=True)
class SamplingConfig(_Table):
    name = "sampling"

    temperature: float = _between(1.0, 0.01, 100)
    top_k: int = 0  # 0: all pieces
    top_p: float = _between(1.0, 1e-6, 1)
    seed: int = 1


@dataclass(frozen=True)
class Recipe:
    model: ModelConfig = field(default_factory=ModelConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)

    @staticmethod
    def from_settings(settings: Settings) -> "Recipe":
        tables: dict[str, dict[str, Any]] = {"model": {}, "train": {}, "decode": {}}
        for key, value in spelled_out(settings).items():
            table, name = key.split(".")
            tables[table][name] = value
        return Recipe(
            ModelConfig(**tables["model"]),
            TrainConfig(**tables["train"]),
            DecodeConfig(**tables["decode"]),
        )

    def settings(self) -> Settings:
        return flatten(asdict(self))


def flatten(tables: Mapping[str, Any]) -> Settings:
    settings: Settings = {}
    for name, table in tables.items():
        if isinstance(table, dict):
            settings |= {f"{name}.{key}": value for key, value in table.items()}
        else:
            settings[name] = table
    return settings


def differences(before: Settings, after: Settings) -> dict[str, str]:
    """Gives, for each key whose value changed, a phrase that says how."""
    changed = [key for key in before if before[key] != after[key]]
    return {key: f"{key} is {after[key]}, not {before[key]}" for key in changed}


def spelled_out(settings: Settings) -> Settings:
    """Checks the keys, and writes model.layers as the two depths that it stands for."""
    known = [_LAYERS, *Recipe().settings()]
    for key in settings:
        if key not in known:
            misplaced = [other for other in known if other.split(".")[1] == key.split(".")[-1]]
            nearest = misplaced or difflib.get_close_matches(key, known, n=1, cutoff=0)
            raise NmtError(f"There is no setting {key}. Did you mean {nearest[0]}?")
    depths = dict.fromkeys(_DEPTHS, settings[_LAYERS]) if _LAYERS in settings else {}
    return depths | {key: value for key, value in settings.items() if key != _LAYERS}
