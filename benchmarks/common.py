"""What the benchmarks share."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.config import DecodeConfig, ModelConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.model import Transformer
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines
from nmt_cli.vocabulary.directions import Directions
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.joint import learn_vocabulary

NMT = [sys.executable, "-m", "nmt_cli"]
BASE_PIECES = 32_000


def interleaved(contenders: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median seconds. They take turns, so that a noisy minute hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            began = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def base_model(folder: Path, corpus: str | None) -> Model:
    """The paper's base with random weights and 32,000 pieces, made once."""
    if not (folder / "config.json").exists():
        vocabulary = _vocabulary(corpus)
        torch.manual_seed(0)
        weights = Transformer(ModelConfig(), len(vocabulary)).initialize().state_dict()
        folder.mkdir(parents=True, exist_ok=True)
        directions = Directions.only(Languages("en", "de"))
        record = ModelRecord(ModelConfig(), DecodeConfig(), vocabulary.record, directions)
        Model(record, vocabulary, weights).save(folder)
    return Model.load(folder)


def generated_news(count: int) -> list[str]:
    """Sentences about as long as news, for machines without a corpus."""
    english = [source for source, _ in generate_pairs(3 * count)]
    return [" ".join(english[3 * index : 3 * index + 1 + index % 3]) for index in range(count)]


def _vocabulary(corpus: str | None) -> Vocabulary:
    if corpus:
        files = [
            next(Path(corpus).parent.glob(f"{Path(corpus).name}.{side}*")) for side in ("en", "de")
        ]
        text = [line for file in files for line in read_lines(file)]
    else:  # made-up words fill the vocabulary to its size
        letters = torch.randint(26, (20_000, 40), generator=torch.Generator().manual_seed(0))
        text = generated_news(5000) + [
            "".join(chr(97 + n) for n in row) for row in letters.tolist()
        ]
    return learn_vocabulary(text, BASE_PIECES, threads=2)


def processor() -> str:
    return f"{torch.cpu.get_capabilities().get('cpu_name')}, torch {torch.__version__}"
