"""Training beside eole, on the same pieces, model and cores: tokens a second, or time to a BLEU.

eole lives in an environment of its own: pip install torch==2.13.0 eole==0.6.4 aiohttp
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks import avx2_only
from benchmarks.common import NMT, processor
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import fastest_float
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.lines import read_lines, write_lines

LAYERS, D_MODEL, D_FF, HEADS, TOKENS = 3, 256, 1024, 4, 2048
STEPS, WARM_UP = 60, 20  # updates; those of the warm-up are not timed


def quietly(command: list, threads: int) -> str:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout + done.stderr


def our_speed(nmt: list[str], data: Path, work: Path, threads: int, *more: str) -> float:
    settings = {"layers": LAYERS, "d_model": D_MODEL, "d_ff": D_FF, "heads": HEADS, "norm": "pre"}
    options = [f"--set=model.{key}={value}" for key, value in settings.items()]
    options += [f"--set=train.tokens_per_update={TOKENS}", "--set=decode.max_length=1"]
    command = ["train", data, "-o", work / "run", "--force", "--recipe=base", f"--steps={STEPS}"]
    quietly([*nmt, *command, *options, *more, "--device=cpu"], threads)
    timed = [e for e in Run(work / "run").log() if e["event"] == "update" and e["step"] > WARM_UP]
    return statistics.harmonic_mean([entry["tokens_per_second"] for entry in timed])


class Eole:
    """Gets our pieces ready-made, so that none of its time goes into tokenising."""

    def __init__(self, program: Path, dataset: Dataset, work: Path, precision: str) -> None:
        self.program, self.dataset, self.work, self.precision = program, dataset, work, precision
        pairs, vocabulary = dataset.train, dataset.vocabulary
        for name, side in zip(("src", "tgt"), pairs.padded(np.arange(len(pairs))), strict=True):
            lines = (
                " ".join(vocabulary.pieces(row[row > vocabulary.special.end].tolist()))
                for row in side
            )
            write_lines(work / f"train.{name}", lines)
        write_lines(
            work / "vocab", vocabulary.pieces(range(vocabulary.special.end + 1, len(vocabulary)))
        )

    def train(self, steps: int, rate: float) -> str:
        work = self.work
        shared = dict.fromkeys(("share_vocab", "overwrite"), True) | {"src_vocab": f"{work}/vocab"}
        config = shared | {
            "seed": 1,
            "report_every": WARM_UP,
            "vocab_size_multiple": 1,
            "data": {"corpus_1": {f"path_{n}": f"{work}/train.{n}" for n in ("src", "tgt")}},
            "model": {
                "architecture": "transformer",
                "layers": LAYERS,
                "hidden_size": D_MODEL,
                "transformer_ff": D_FF,
                "heads": HEADS,
                "share_embeddings": True,
                "share_decoder_embeddings": True,
                "embeddings": {
                    "word_vec_size": D_MODEL,
                    "position_encoding_type": "SinusoidalInterleaved",
                },
            },
            "training": {
                "model_path": f"{work}/eole",
                "train_steps": steps,
                "save_checkpoint_steps": steps,
                "compute_dtype": self.precision,
                "use_amp": False,
                "self_attn_backend": "pytorch",
                "num_workers": 0,
                "batch_type": "tokens",
                "normalization": "tokens",
                "batch_size": TOKENS * 9 // 8,  # it counts padding
                "bucket_size": len(self.dataset.train),
                "optim": "adam",
                "adam_beta2": 0.98,
                "decay_method": "noam",
                "warmup_steps": max(1, steps // 4),
                "learning_rate": rate * (D_MODEL * max(1, steps // 4)) ** 0.5,
                "max_grad_norm": 0,
                "log_attention_entropy": False,
                "param_init_method": "xavier_uniform",
                "label_smoothing": 0.1,
                "dropout": [0.1],
                "attention_dropout": [0.0],
            },
        }
        (work / "eole.yaml").write_text(json.dumps(config))
        return quietly([self.program, "train", "-config", work / "eole.yaml"], 1)

    def speed(self) -> float:
        reported = re.findall(r"/ *(\d+) tok/s", self.train(STEPS, 1e-3))
        return statistics.harmonic_mean(list(map(float, reported[1:])))

    def test_bleu(self) -> float:
        work, vocabulary = self.work, self.dataset.vocabulary
        sources, references = self.dataset.text("test")
        pieces = map(vocabulary.pieces, vocabulary.encode(sources))
        write_lines(work / "test.src", map(" ".join, pieces))
        files = ["-model_path", work / "eole", "-src", work / "test.src", "-output", work / "out"]
        search = ["-beam_size", 4, "-max_length", 80, "-self_attn_backend", "pytorch"]
        quietly([self.program, "predict", *files, *search], 1)
        texts = [line.replace(" ", "").replace("▁", " ") for line in read_lines(work / "out")]
        return (
            bleu_metric([references], self.dataset.languages.target).corpus_score(texts, None).score
        )


def compare_speed(
    nmt: list[str], eole: Eole | None, data: Path, work: Path, precision: str, rounds: int
) -> None:
    ways = {precision: []}
    if precision == "fp32":
        ways["int16"] = ["--set=train.fallback_precision=int16"]
    contenders = {}
    for name, options in ways.items():
        for threads in (1, 2)[: len(os.sched_getaffinity(0))]:
            run = partial(our_speed, nmt, data, work, threads, *options)
            contenders[f"nmt, {name}, {threads} threads"] = run
    if eole:
        contenders[f"eole, {precision}, 1 thread"] = eole.speed
    speeds = [{name: run() for name, run in contenders.items()} for _ in range(rounds)]
    for name in contenders:
        print(f"{name:22} {statistics.median(each[name] for each in speeds):7,.0f} target tokens/s")


def compare_quality(eole: Eole, data: Path, work: Path, minutes: float, rate: float) -> None:
    """eole for about `minutes`, and then our default recipe for an eighth of what it took."""
    speed = eole.speed()
    steps = round(60 * minutes * speed / TOKENS)
    print(f"eole: {speed:,.0f} target tokens/s, so {steps:,} updates", flush=True)
    began = time.monotonic()
    eole.train(steps, rate)
    minutes = (time.monotonic() - began) / 60
    print(f"eole: BLEU {eole.test_bleu():.2f} after {minutes:.1f} minutes", flush=True)
    began = time.monotonic()
    budget = f"--minutes={minutes / 8 - 0.15}"  # less the start-up and the last validation
    quietly([*NMT, "train", data, "-o", work / "run", "--force", budget, "--device=cpu"], 1)
    minutes, languages = (time.monotonic() - began) / 60, eole.dataset.languages
    source, reference = (data / f"test.{language}" for language in languages)
    quietly([*NMT, "translate", work / "run", "-i", source, "-o", work / "out"], 1)
    [scores] = json.loads(quietly([*NMT, "score", work / "out", "-r", reference, "--json"], 1))
    print(f"nmt: BLEU {scores['bleu']:.2f} after {minutes:.1f} minutes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="prepared Multi30k, with 8,000 pieces")
    parser.add_argument("--eole", type=Path, help="its program")
    parser.add_argument("--rounds", type=int, default=3)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--avx2", action="store_true", help="keep both sides to AVX2")
    mode.add_argument("--to-bleu", type=float, metavar="MINUTES", help="eole's time")
    parser.add_argument("--rate", type=float, default=2e-3, help="eole's peak learning rate")
    arguments = parser.parse_args()
    print(processor())
    nmt, precision = NMT, fastest_float(torch.device("cpu"))
    if arguments.avx2:
        os.environ.update(avx2_only.ENVIRONMENT)
        nmt, precision = [sys.executable, "-m", avx2_only.__name__], "fp32"
    with tempfile.TemporaryDirectory() as folder:
        data, work = arguments.data, Path(folder)
        peer = arguments.eole and Eole(arguments.eole, Dataset(data), work, precision)
        if arguments.to_bleu:
            compare_quality(peer, data, work, arguments.to_bleu, arguments.rate)
        else:
            compare_speed(nmt, peer, data, work, precision, arguments.rounds)
