import configparser
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch

from scripts.gpu_check import training
from scripts.gpu_check.table import CheckError, Row, SkippedError, print_table
from tests.support import ROOT

# Of our requirements, these are all that the check may need.
PRESENT = {"click", "filelock", "jinja2", "lxml", "numpy", "regex", "rich", "sacrebleu"}
PRESENT |= {"safetensors", "sentencepiece", "torch", "tqdm"}
BARE_MACHINE = """
import sys

sys.modules.update(dict.fromkeys({missing}))
# An editable install would supply nmt itself.
sys.meta_path[:] = [each for each in sys.meta_path if "editable" not in repr(each).lower()]

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("there is no network")

sys.addaudithook(refuse_network)
"""
NEEDED_FILES = ["nmt_cli", "recipes", "benchmarks", "scripts", "tests/stored/version-1/model"]


def missing_modules():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = [setup["options"]["install_requires"], *setup["options.extras_require"].values()]
    names = set(re.findall(r"^[\w.-]+", "\n".join(lists), re.MULTILINE)) - PRESENT
    return sorted({name.removesuffix("-py").replace("-", "_") for name in names})


def results(table):
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| ")]
    return {name.strip(): (result.strip(), found.strip()) for name, result, _, found in rows[1:]}


@pytest.mark.skipif(sys.platform != "linux", reason="one row limits memory as Linux does")
def test_the_rehearsal_passes_in_a_bare_checkout_on_a_bare_machine(tmp_path):
    checkout, missing = tmp_path / "checkout", missing_modules()
    assert {"xopen", "sentencex", "polib", "ctranslate2", "babel"} <= set(missing)
    for name in NEEDED_FILES:
        leave_out = shutil.ignore_patterns("recipes", "*.so")
        shutil.copytree(ROOT / name, checkout / name, ignore=leave_out)
    blocked = [*missing, "py3langid", "python_calamine"]
    (tmp_path / "sitecustomize.py").write_text(BARE_MACHINE.format(missing=blocked))
    check = subprocess.run(
        [sys.executable, "-m", "scripts.gpu_check", "--device", "cpu"],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(tmp_path), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert check.returncode == 0, check.stdout + check.stderr
    rows = results(check.stdout)
    not_run = [found for result, found in rows.values() if result != "ok"]
    assert not_run == ["needs CUDA"] * 4
    assert len(rows) == 18


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_no_row_fails_on_a_gpu():
    assert subprocess.run([sys.executable, "-m", "scripts.gpu_check"], cwd=ROOT).returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_row_fails_alone(tmp_path, capfd):
    def fail(error):
        def check(_):
            raise error

        return check

    def crash(_):
        os.write(2, b"last words\n")
        os.kill(os.getpid(), signal.SIGKILL)

    rows = [
        Row("wrong", fail(CheckError("1 against 2"))),
        Row("raises", fail(ValueError("a | b\nmore"))),
        Row("crashes", crash),
        Row("hangs", lambda _: time.sleep(600), seconds=0.3),
        Row("unable", fail(SkippedError("needs CUDA"))),
        Row("passes", lambda _: "fine"),
    ]
    assert not print_table(rows, tmp_path, "fork")
    printed = capfd.readouterr().out
    assert results(printed) == {
        "wrong": ("FAILED", "1 against 2"),
        "raises": ("FAILED", "ValueError: a / b"),
        "crashes": ("FAILED", "the process died with status -9"),
        "hangs": ("FAILED", "no result within 0.3 seconds"),
        "unable": ("skipped", "needs CUDA"),
        "passes": ("ok", "fine"),
    }
    assert "last words" in printed


@pytest.mark.parametrize("loss", [4.1, float("nan")])
def test_a_loss_that_is_off_fails_its_row(loss):
    found, expected = ([{"event": "validation", "loss": each}] for each in (loss, 4.0))
    with pytest.raises(CheckError):
        training._compare(found, expected, "bf16")
    with pytest.raises(CheckError):
        training._fall([{"event": "update", "loss": 5.0}, *found])
