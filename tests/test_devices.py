"""GPUs that torch cannot use, behind stand-ins that answer as torch's functions do."""

import warnings
from types import SimpleNamespace

import pytest
import torch
from torch.torch_version import TorchVersion

from nmt_cli import gpus
from nmt_cli.devices import choose_device
from nmt_cli.errors import NmtError
from tests.support import CPU, Notes

CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120"]
CUDA_12 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


@pytest.fixture
def machine(monkeypatch):
    def make(*capabilities, driver=13000, starts=True, architectures=CUDA_13):
        def is_available():
            if not starts:
                warnings.warn("CUDA initialization: some reason", stacklevel=1)
            return starts

        def write_version(pointer):
            pointer.contents.value = driver
            return 0

        library = SimpleNamespace(cuDriverGetVersion=write_version)
        monkeypatch.setattr(gpus.ctypes, "CDLL", lambda _: library)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_available", is_available)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some GPU")
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: architectures)

    return make


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("capability", "state", "advice"),
    [
        ((8, 0), {"starts": False, "driver": 12040}, "12.4.\nInstall driver 580 or later, or"),
        ((8, 0), {"starts": False, "driver": 11080}, "11.8.\nInstall driver 580 or later."),
        ((8, 0), {"starts": False}, "nvidia-smi works. CUDA initialization: some reason"),
        ((7, 0), {}, "(sm_70).\nInstall torch's build for CUDA 12.6."),
        ((6, 1), {}, "(sm_61).\nInstall torch's build for CUDA 12.6."),
        ((3, 7), {}, "No build of it has."),
        ((12, 0), {"architectures": CUDA_12}, "build for a later CUDA."),
    ],
)
def test_an_unusable_gpu_is_passed_over_aloud_or_refused(machine, capability, state, advice):
    machine(capability, **state)
    notes = Notes()
    assert choose_device("auto", notes) == CPU
    assert advice in notes.text
    with pytest.raises(NmtError, match="Cannot use cuda") as refusal:
        choose_device("cuda")
    assert advice in str(refusal.value)


@pytest.mark.parametrize(
    ("capability", "architectures"),
    [
        ((7, 5), CUDA_13),
        ((8, 9), CUDA_13),
        ((12, 1), CUDA_13),
        ((6, 1), CUDA_12),
        ((9, 0), ["sm_90a"]),
        ((12, 0), ["sm_90", "compute_90"]),
    ],
)
def test_a_usable_gpu_is_taken(machine, capability, architectures):
    machine(capability, architectures=architectures)
    notes = Notes()
    assert choose_device("auto", notes) == choose_device("cuda") == torch.device("cuda")
    assert not notes.text


def test_each_gpu_is_judged_by_itself(machine):
    machine((9, 0), (6, 1))
    assert choose_device("cuda:0").index == 0
    with pytest.raises(NmtError, match="no kernels for GPU 1"):
        choose_device("cuda:1")


def test_without_a_gpu_auto_says_nothing(machine, monkeypatch):
    machine(starts=False)
    notes = Notes()
    assert choose_device("auto", notes) == CPU
    assert not notes.text
    with pytest.raises(NmtError, match="sees 0 CUDA devices"):
        choose_device("cuda")
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.raises(NmtError, match="built without CUDA"):
        choose_device("cuda")


def test_mps_needs_a_torch_whose_attention_is_right(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "__version__", TorchVersion("2.13.0"))
    assert choose_device("mps").type == "mps"
    for version in ("2.9.1", "2.12.1"):
        monkeypatch.setattr(torch, "__version__", TorchVersion(version))
        with pytest.raises(NmtError, match=r"torch>=2\.13"):
            choose_device("mps")
