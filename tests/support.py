"""Small models, corpora and commands for the tests."""

import contextlib
import os
import subprocess
import sys
import time
from dataclasses import astuple, replace
from pathlib import Path

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import ModelConfig
from nmt_cli.decoding.backends.choice import make_backend
from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.devices import Hardware
from nmt_cli.model import Transformer
from nmt_cli.training.start import TrainRequest
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS

PAD, UNK, BOS, EOS = astuple(OWN_SPECIAL_IDS)
ROOT = Path(__file__).parent.parent
STORED = ROOT / "tests" / "stored" / "version-1"
CPU = torch.device("cpu")
NMT = [sys.executable, "-m", "nmt_cli"]

# Dropout, two batches an update, and epochs of about a dozen updates.
QUICK = {
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.d_model": 16,
    "model.d_ff": 32,
    "model.heads": 2,
    "train.tokens_per_update": 500,
    "train.max_tokens": 400,
    "train.word_dropout": 0.05,
    "train.span_share": 0.1,
    "train.warmup_steps": 10,
    "train.learning_rate": 0.01,
    "train.checkpoint_every": 5,
    "train.steps": 20,
    "decode.max_length": 8,
}


def small_model(vocab_size=30, seed=0, layers=2, **settings):
    """Every parameter is random, so that a forgotten bias or gain shows."""
    torch.manual_seed(seed)
    config = ModelConfig(
        **{
            "encoder_layers": layers,
            "decoder_layers": layers,
            "d_model": 16,
            "d_ff": 24,
            "heads": 2,
        }
        | settings
    )
    model = Transformer(config, vocab_size).initialize().eval()
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter += 0.2 * torch.randn_like(parameter)
    return model


def saved_random_model(like, **settings):
    """With the vocabulary of `like`, in the folder `model`."""
    transformer = small_model(len(like.vocabulary), **settings)
    # With large embeddings, a random model only repeats its input.
    weights = transformer.state_dict() | {"embedding.weight": transformer.embedding.weight.data / 4}
    model = replace(like, weights=weights).with_record(model=transformer.config)
    Path("model").mkdir()
    model.save(Path("model"))
    return model


def best_pieces(model, sources, config, precision="fp32"):
    engine = Engine(make_backend(model, CPU, precision, False, SILENT), model.vocabulary, CPU)
    return [hypotheses[0] for hypotheses in engine.search(sources, SearchSettings(config))]


def random_sources(random, lengths, vocab_size=30):
    return [[*random.integers(EOS + 1, vocab_size, length).tolist(), EOS] for length in lengths]


def quick_request(data, output, settings=None, precision="fp32", **more):
    overrides, hardware = QUICK | (settings or {}), Hardware("cpu", precision)
    return TrainRequest(data, output, "base", overrides, hardware=hardware, **more)


def quick_command(data, output, settings=None, *more):
    assignments = [f"--set={key}={value}" for key, value in (QUICK | (settings or {})).items()]
    hardware = ["--device", "cpu", "--precision", "fp32", "--threads", "1"]
    return ["train", str(data), "-o", str(output), "--recipe=base", *assignments, *hardware, *more]


def last_weights(run):
    return Model.load(Run(run).checkpoints()[-1].folder).weights


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def start(arguments, **options):
    return subprocess.Popen(
        [*NMT, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options
    )


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert process is None or process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def children_of(process):
    listings = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for listing in listings for pid in listing.read_text().split()]


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    return False


def environment(**more):
    return dict(os.environ) | {"PYTHONPATH": str(ROOT)} | more


class Notes(Reporter):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message + "\n"

    warn = note
