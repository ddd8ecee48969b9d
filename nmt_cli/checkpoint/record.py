"""What a model says about itself. Reading it needs no torch, and no weights."""

from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Any

from nmt_cli.config import MAX_PIECES, MAX_POSITIONS, DecodeConfig, ModelConfig
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.storage import Format, reading
from nmt_cli.text.languages import Languages
from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.directions import Directions
from nmt_cli.vocabulary.interface import Vocabulary, VocabularyRecord
from nmt_cli.vocabulary.loader import load_vocabulary, version_1_vocabulary
from nmt_cli.vocabulary.marian import marian_directions


@dataclass(frozen=True)
class InputLimits:
    """What training has prepared a model to read, which decides how text is fed to it."""

    longest_source: int = MAX_PIECES  # on longer sentences a model leaves words out
    copies_placeholders: bool = False

    def __post_init__(self) -> None:
        if not 1 < self.longest_source < MAX_POSITIONS:
            raise ValueError(f"longest_source must be from 2 to {MAX_POSITIONS - 1}")


@dataclass(frozen=True)
class ModelRecord:
    """All but the weights and the pieces. No other code asks which family a model came from."""

    model: ModelConfig
    decode: DecodeConfig
    vocabulary: VocabularyRecord
    directions: Directions
    limits: InputLimits = InputLimits()
    licence: str | None = None  # of the published model that this one is, or was tuned from
    never_written: tuple[int, ...] = ()  # pieces that loading must still take out of the softmax


@dataclass(frozen=True)
class ScreenRecord:
    sha256: str
    directions: tuple[Languages, ...]  # in which the screen passed its check


@dataclass(frozen=True)
class Digests:
    """What holds for these very files, and so does not pass to a model that is made from them."""

    vocabulary_sha256: str
    weights_sha256: str
    int8_sha256: str | None = None  # only a large model has an int8 copy
    screen: ScreenRecord | None = None


def _upgrade(header: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Version 1 had one pair of languages, and did not name its kind of vocabulary."""
    languages = from_json(Languages, header.pop("languages"), "languages")
    experience = from_json(dict, header.pop("experience"), "experience")
    experience["copies_placeholders"] = experience.pop("carries_spans", False)
    vocabulary = from_json(VocabularyRecord, version_1_vocabulary(folder), "vocabulary")
    directions = Directions.only(languages)
    if vocabulary.kind == "marian":
        directions = marian_directions(languages, load_vocabulary(folder, vocabulary))
        # Its import kept the <pad> that Transformers appends, which skews scores and the search.
        header["never_written"] = [vocabulary.special.pad]
    described = {"vocabulary": asdict(vocabulary), "directions": asdict(directions)}
    return header | described | {"limits": experience}


MODEL_FORMAT = Format("nmt model", 2, "config.json", _upgrade)


def read_record(folder: Path) -> tuple[ModelRecord, Digests]:
    header = MODEL_FORMAT.read(folder)
    with reading(folder / MODEL_FORMAT.header, NmtError):
        digests = {key: header.pop(key) for key in ("vocabulary_sha256", "weights_sha256")}
        digests |= {key: header.pop(key, None) for key in ("int8_sha256", "screen")}
        record = from_json(ModelRecord, header, "")
        if record.directions.default:
            record.directions.choose()  # This refuses a default that is none of the directions.
        return record, from_json(Digests, digests, "")


def read_vocabulary(folder: Path, record: ModelRecord, digests: Digests) -> Vocabulary:
    """Opens the model's vocabulary, and checks that it has the pieces that the record names."""
    vocabulary = load_vocabulary(folder, record.vocabulary)
    if vocabulary.digest != digests.vocabulary_sha256:
        raise DamagedError(f"The vocabulary in {folder} is not the one its model learnt with.")
    with reading(folder / MODEL_FORMAT.header):
        named = [*astuple(vocabulary.special), *record.never_written]
        if not all(0 <= piece < len(vocabulary) for piece in named):
            raise ValueError("a special id lies outside the vocabulary")
        if unknown := [name for name in record.directions.pieces() if name not in vocabulary.ids]:
            raise ValueError(f"the vocabulary lacks the piece {min(unknown)} of a direction")
    return vocabulary


def write_record(folder: Path, record: ModelRecord, digests: Digests) -> None:
    MODEL_FORMAT.write(folder, asdict(record) | asdict(digests))
