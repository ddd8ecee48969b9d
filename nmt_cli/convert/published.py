"""A model in Transformers' format, and what each family's converter makes of it."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.config import DecodeConfig
from nmt_cli.convert.tensors import PublishedTensors
from nmt_cli.errors import NmtError
from nmt_cli.storage import reading
from nmt_cli.vocabulary.interface import Vocabulary

CONFIG_FILE, CARD_FILE = "config.json", "README.md"
SEARCH = DecodeConfig(alpha=1.0, length_penalty="power")  # as Transformers searches


@dataclass(frozen=True)
class Conversion:
    record: ModelRecord
    vocabulary: Vocabulary
    weights: Blocks  # They are converted only as they are asked for.


class PublishedModel:
    """`name` is what the user called it: a folder, or a name on the hub."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        if not (folder / CONFIG_FILE).is_file():
            raise NmtError(f"{name} has no {CONFIG_FILE}, so it is not in Transformers' format.")
        self.config = self.json(CONFIG_FILE)

    def json(self, file: str) -> dict[str, Any]:
        """Empty if the model has no such file."""
        path = self.folder / file
        if not path.exists():
            return {}
        with reading(path):
            return dict(json.loads(path.read_bytes()))

    def tokenizer_file(self, file: str) -> bytes:
        if not (self.folder / file).is_file():
            raise NmtError(
                f"{self.name} lacks its tokenizer's file {file}.\n"
                "If the model was fine-tuned, copy that file from the model that it started as."
            )
        return (self.folder / file).read_bytes()

    def require(self, needs: dict[str, bool]) -> None:
        """Refuses the model unless it meets every need."""
        if unmet := [need for need, is_met in needs.items() if not is_met]:
            raise NmtError(f"{self.name} cannot be imported: nmt needs {' and '.join(unmet)}.")

    @cached_property
    def tensors(self) -> PublishedTensors:
        return PublishedTensors(self.folder, self.name)

    @property
    def licence(self) -> str | None:
        """As the head of its model card states it."""
        card = self.folder / CARD_FILE
        text = card.read_text(encoding="utf-8-sig", errors="replace") if card.is_file() else ""
        head = re.match(r"\s*---\n(.*?)\n---", text, re.DOTALL)
        stated = head and re.search(r"""^license:[\s\["'-]*([\w.-]+)""", head[1], re.MULTILINE)
        return stated[1] if stated else None
