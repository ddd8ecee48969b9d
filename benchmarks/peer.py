"""CTranslate2 in int8, from text to text, with the weights, prompts and limits of our model."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.common import interleaved
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import read_record
from nmt_cli.config import DecodeConfig
from nmt_cli.convert.exporting import export_model
from nmt_cli.decoding.search import EXTRA_LENGTH

THREADINGS = ("within", "between")  # all threads in one batch, or a batch for each thread


class Batching(NamedTuple):
    threading: str
    tokens: int  # of the sources in a batch; a batch has at least one sentence

    def __str__(self) -> str:
        return f"--peer-threading {self.threading} --peer-batch-tokens {self.tokens}"


def choose_instructions(avx2: bool) -> None:
    """CTranslate2 and the libraries for its products read these when it is imported."""
    if avx2:
        for name in ("CT2_FORCE_CPU_ISA", "ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"):
            os.environ[name] = "AVX2"
    elif torch.cpu.get_capabilities().get("avx512_bw"):
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # By itself it takes AVX2.


def exported(folder: Path, work: Path) -> Path:
    """Exports each model once, since a large one takes a minute."""
    export = work / f"ctranslate2-{read_record(folder)[1].weights_sha256[:12]}"
    if not export.exists():
        export_model(folder, "ctranslate2", export)
    return export


class Peer:
    """It has our beam and alpha, but its only length penalty is `power`."""

    def __init__(
        self, export: Path, model: Model, config: DecodeConfig, device: str, threads: int
    ) -> None:
        self.export, self.device, self.threads = export, device, threads
        self.vocabulary, self.prompt, self.config = model.vocabulary, model.direction.prompt, config
        self._engines: dict[str, object] = {}

    def translate(self, batching: Batching, lines: list[str]) -> list[str]:
        vocabulary, config, forced = self.vocabulary, self.config, list(self.prompt.forced)
        texts = [vocabulary.pieces(ids) for ids in vocabulary.encode(lines)]
        longest = config.max_length or max(map(len, texts)) + EXTRA_LENGTH
        results = self._engine(batching.threading).translate_batch(
            [[*self.prompt.before_source, *text] for text in texts],
            target_prefix=[forced] * len(lines) if forced else None,
            max_batch_size=batching.tokens,
            batch_type="tokens",
            beam_size=config.beam_size,
            length_penalty=config.alpha,
            min_decoding_length=len(forced) + config.min_length,
            max_decoding_length=len(forced) + longest,
        )
        outputs = [result.hypotheses[0][len(forced) :] for result in results]
        return [vocabulary.decode([vocabulary.ids[name] for name in each]) for each in outputs]

    def fastest(self, choices: Sequence[Batching], lines: list[str]) -> Batching:
        if len(choices) == 1:
            return choices[0]
        for batching in choices:
            self.translate(batching, lines[:2])
        trials = {str(each): partial(self.translate, each, lines) for each in choices}
        seconds = interleaved(trials, rounds=1)
        for name, taken in seconds.items():
            print(f"CTranslate2 takes {taken:.2f} s with {name}")
        return min(choices, key=lambda batching: seconds[str(batching)])

    def _engine(self, threading: str):
        import ctranslate2

        if threading not in self._engines:
            batches = self.threads if threading == "between" else 1
            self._engines[threading] = ctranslate2.Translator(
                str(self.export),
                self.device,
                compute_type="int8" if self.device == "cpu" else "float16",
                inter_threads=batches,
                intra_threads=self.threads // batches,
            )
        return self._engines[threading]
