"""The screen of a model's output layer on disk. Most models have none, and need none."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from nmt_cli.checkpoint.record import ScreenRecord, read_record, write_record
from nmt_cli.checkpoint.tensor_file import MappedTensors, write_tensors
from nmt_cli.kernels.translation.screen import Screen
from nmt_cli.storage import digest, reading
from nmt_cli.text.languages import Languages

SCREEN_FILE = "screen.safetensors"


class StoredScreen:
    """Opens the file, and checks its shapes, because the kernels check no bounds."""

    def __init__(self, folder: Path, record: ScreenRecord, pieces: int, d_model: int) -> None:
        self.directions = record.directions
        self.file = MappedTensors(folder / SCREEN_FILE, record.sha256)
        found = {name: (each.shape, each.dtype) for name, each in self.file.layout.items()}
        with reading(folder / SCREEN_FILE):
            rank = self.file.layout["down_bias"].numel()
            wanted = {
                "down": ((rank, d_model), torch.float32),
                "down_bias": ((rank,), torch.float32),
                "up": ((pieces, rank), torch.int8),
                "up_scales": ((pieces,), torch.float32),
                "up_bias": ((pieces,), torch.float32),
            }
            if found != wanted or not rank:
                raise ValueError("it does not fit the model")
        self.screen = Screen(**self.file)


def write_screen(folder: Path, screen: Screen, directions: Iterable[Languages]) -> None:
    """Adds it to a model that is still being written."""
    record, digests = read_record(folder)
    write_tensors(folder / SCREEN_FILE, screen._asdict())
    stored = ScreenRecord(digest(folder / SCREEN_FILE), tuple(directions))
    write_record(folder, record, replace(digests, screen=stored))
