"""What a translator was loaded from and computes on, for work that is saved and taken up again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from nmt_cli.checkpoint.model_folder import MODEL_FILES, MODEL_FORMAT, WEIGHTS_FILE
from nmt_cli.storage import digest

# Bytes of weights, times characters of input, times hypotheses: a few seconds of one thread.
_WORK_PER_PART = 16e12
_OVERHEAD = 20e6  # the search and the text handling cost about as much as so many bytes of weights
_LEAST_PART = 2000  # characters; smaller parts would not fill a batch
_GPU_IN_THREADS = 64


@dataclass(frozen=True)
class Setup:
    """The models and the arithmetic of a translator, which saved work must share with it."""

    folders: Sequence[Path]
    device: torch.device
    precision: str

    def files(self) -> list[Path]:
        return [folder / name for folder in self.folders for name in MODEL_FILES]

    def identity(self) -> list[str]:
        """A model's header holds the checksums of its weights and its vocabulary."""
        headers = [digest(folder / MODEL_FORMAT.header) for folder in self.folders]
        return [self.device.type, self.precision, *headers]

    def characters_per_part(self, hypotheses: int) -> int:
        weights = sum((folder / WEIGHTS_FILE).stat().st_size for folder in self.folders)
        threads = torch.get_num_threads() if self.device.type == "cpu" else _GPU_IN_THREADS
        work_per_character = (weights + _OVERHEAD) * hypotheses
        return max(_LEAST_PART, int(_WORK_PER_PART * threads / work_per_character))
