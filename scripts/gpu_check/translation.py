"""A small trained model's translations on the device, against those in fp32 on the CPU."""

from pathlib import Path

from nmt_cli.data.grammar import generate_pairs
from scripts.gpu_check.command import nmt
from scripts.gpu_check.machine import has_bf16, require_cuda
from scripts.gpu_check.table import CheckError

SMALL_MODEL = Path(__file__).parents[2] / "tests" / "stored" / "version-1" / "model"
# Rounding decides between hypotheses that are nearly tied, so some lines may differ.
_LEAST_SHARE_EQUAL = {"fp32": 0.98, "bf16": 0.75, "fp16": 0.75}


def compare_with_cpu(device: str, cuda_graphs: bool, folder: Path) -> str:
    if cuda_graphs:
        require_cuda(device)
    source, count = folder / "source.en", 100 if device == "cuda" else 20
    source.write_text("".join(f"{english}\n" for english, _ in generate_pairs(count)), "utf-8")

    def translate(*options: str) -> list[str]:
        output = folder / "output.de"
        nmt("translate", SMALL_MODEL, "--raw", "--threads=1", "-i", source, "-o", output, *options)
        return output.read_text("utf-8").splitlines()

    expected = translate("--device=cpu", "--precision=fp32")
    options = [f"--device={device}", "--batch-size=16"]
    if cuda_graphs:
        options.append("--cuda-graphs")
    equal = {}
    for precision in _LEAST_SHARE_EQUAL:
        if precision != "bf16" or has_bf16(device):
            lines = translate(*options, f"--precision={precision}")
            equal[precision] = sum(a == b for a, b in zip(lines, expected, strict=True))
    counts = ", ".join(f"{number} in {precision}" for precision, number in equal.items())
    found = f"of {count} lines, as on the CPU: {counts}"
    if any(number < _LEAST_SHARE_EQUAL[precision] * count for precision, number in equal.items()):
        raise CheckError(found)
    return found
