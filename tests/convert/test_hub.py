"""Fetching by name, with a stand-in for the hub's client."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from safetensors.torch import load_file, save_file

errors = pytest.importorskip("huggingface_hub.errors")


def refusal(status):
    """As the client reports an answer that lacks the hub's own headers."""
    cause = OSError(f"status {status}")
    cause.response = SimpleNamespace(status_code=status)
    error = errors.LocalEntryNotFoundError("not in the cache")
    error.__cause__ = cause
    return error


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Puts a folder on the hub, and returns the cache that its files are fetched into."""

    def start(folder, otherwise):
        (cache := tmp_path / "cache").mkdir()

        def download(name, file):
            if not (folder / file).exists():
                raise refusal(otherwise)
            return shutil.copy(folder / file, cache)

        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
        return cache

    return start


def test_every_shard_and_the_card_are_fetched_and_no_second_copy(nmt, imported, serve):
    folder = Path(shutil.copytree(imported("nllb").theirs, "hub"))
    weights = load_file(folder / "model.safetensors")
    homes = {name: f"part-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for shard in set(homes.values()):
        save_file({name: weights[name] for name in homes if homes[name] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": homes}))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")

    cache = serve(folder, otherwise=404)
    assert "cc-by-nc-4.0" in nmt("import", "someone/nllb", "-o", "model").err
    assert not (cache / "pytorch_model.bin").exists()
    expected = (imported("nllb").ours / "model.safetensors").read_bytes()
    assert Path("model/model.safetensors").read_bytes() == expected


@pytest.mark.parametrize(("status", "message"), [(403, "status 403"), (404, "no config.json")])
def test_a_refusal_is_one_clear_error(nmt, serve, status, message):
    serve(Path("nothing"), otherwise=status)
    assert message in nmt("import", "someone/model", "-o", "model", status=1).err
    assert not Path("model").exists()
