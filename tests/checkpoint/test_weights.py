"""Weights that are written a block at a time, and the int8 copy of a large model."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from nmt_cli.callbacks import SILENT
from nmt_cli.checkpoint import weights
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.tensor_file import MappedTensors, write_blocks
from nmt_cli.decoding import plain_model
from nmt_cli.decoding.backends.choice import make_backend
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.errors import DamagedError
from nmt_cli.kernels import usable_kernels
from nmt_cli.translation.translator import Translator
from tests.families import FAMILIES
from tests.support import BOS, CPU, EOS, STORED, assert_identical, small_model

needs_kernels = pytest.mark.skipif(not usable_kernels(), reason="int8 would fall back to fp32")


def save_as_large(folder, monkeypatch, family="nllb"):
    """Returns the same model as it is in memory, with no int8 copy."""
    like = Model.load(STORED / "model")
    transformer = small_model(len(like.vocabulary), d_model=64, **FAMILIES[family])
    model = replace(like, weights=transformer.state_dict()).with_record(model=transformer.config)
    monkeypatch.setattr(weights, "LARGE", 0)
    monkeypatch.setattr(weights, "_ROWS_AT_ONCE", 50)
    folder.mkdir()
    model.save(folder)
    return model


def flip_the_last_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


def test_the_library_reads_what_was_written_in_blocks(tmp_path):
    tensors = {
        "bytes": torch.randint(-9, 9, (3, 5), dtype=torch.int8),
        "table": torch.randn(7, 10).T,
        "step": torch.tensor(4.0),
        "half": torch.randn(3).bfloat16(),
    }
    first, second = tensors["table"].double().split(6)
    blocks = [("table", first), *(item for item in tensors.items() if item[0] != "table")]
    write_blocks(tmp_path / "file", tensors, [*blocks, ("table", second)])
    assert_identical(safetensors.torch.load_file(tmp_path / "file"), tensors)
    assert_identical(dict(MappedTensors(tmp_path / "file", None)), tensors)


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux")
def test_released_tensors_take_no_memory_and_keep_their_values(tmp_path):
    path = tmp_path / "file"
    safetensors.torch.save_file({"ones": torch.ones(1 << 20)}, path)
    mapped = MappedTensors(path, None)
    ones = mapped["ones"]

    def resident_kilobytes():
        pattern = re.escape(str(path)) + r".*?Rss: +(\d+)"
        return sum(map(int, re.findall(pattern, Path("/proc/self/smaps").read_text(), re.DOTALL)))

    assert ones.sum() == 1 << 20
    assert resident_kilobytes() >= 4096
    mapped.release()
    assert resident_kilobytes() == 0
    assert ones.sum() == 1 << 20


def test_a_small_model_gets_no_int8_copy(tmp_path):
    Model.load(STORED / "model").save(tmp_path)
    assert not (tmp_path / "int8.safetensors").exists()


@needs_kernels
@pytest.mark.parametrize("family", FAMILIES)
def test_the_int8_copy_gives_the_scores_of_fp32(tmp_path, monkeypatch, family):
    exact = save_as_large(tmp_path / "model", monkeypatch, family)
    found = []
    for model, precision in ((exact, "fp32"), (Model.load(tmp_path / "model"), "int8")):
        backend = make_backend(model, CPU, precision, False, SILENT)
        with torch.inference_mode():
            stepper = backend.start([[7, 8, 9, EOS], [10, EOS]], 1, 3, ())
            found.append([stepper.log_probs(np.full((2, 1), piece)) for piece in (BOS, 11, 12)])
    # Scores spread by about 1. The AVX2 kernels round the copy's weights again, more coarsely.
    errors = np.abs(np.subtract(*map(np.stack, found)))
    assert errors.mean() < 0.05
    assert errors.max() < (0.3 if usable_kernels()[0].instruction_set == "avx2" else 0.15)


@pytest.mark.parametrize("family", ["nllb", "flan-t5"])
def test_the_forced_pass_of_a_large_model_stays_exact(tmp_path, monkeypatch, family):
    exact = save_as_large(tmp_path / "model", monkeypatch, family)
    monkeypatch.setattr(plain_model, "_PIECES_AT_ONCE", 37)
    large, pairs = Model.load(tmp_path / "model"), [([7, 8, 9], [10, 11]), ([12], [13, 14, 15])]
    shutil.rmtree(tmp_path / "model")  # as when training replaces the model that a server has open
    found = [ForcedPass([each], CPU, torch.float32).log_probs(pairs) for each in (large, exact)]
    torch.testing.assert_close(*found)


@needs_kernels
def test_each_file_is_checked_before_it_is_used(tmp_path, monkeypatch):
    folder = tmp_path / "model"
    save_as_large(folder, monkeypatch)
    flip_the_last_byte(folder / "model.safetensors")
    translator = Translator.load(folder, device="cpu")
    assert len(translator.translate(["a dog"], raw=True, max_length=2)) == 1
    with pytest.raises(DamagedError, match=r"model\.safetensors is damaged"):
        translator.rescore(["a dog"], ["ein Hund"])
    del translator
    flip_the_last_byte(folder / "int8.safetensors")
    with pytest.raises(DamagedError, match=r"int8\.safetensors is damaged"):
        Model.load(folder)
    (folder / "int8.safetensors").unlink()
    with pytest.raises(DamagedError, match=r"int8\.safetensors is missing"):
        Model.load(folder)


def test_translating_writes_nothing_to_the_models_folder(tmp_path, monkeypatch):
    folder = tmp_path / "model"
    save_as_large(folder, monkeypatch)
    before = {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]}
    Translator.load(folder, device="cpu").translate(["a dog"], align=True, max_length=2)
    assert {path: path.stat().st_mtime_ns for path in [folder, *folder.iterdir()]} == before
