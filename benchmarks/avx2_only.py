"""Runs `nmt` as on a processor that has nothing beyond AVX2."""

import torch

from nmt_cli.cli.main import main

# These keep torch's own code and its libraries to AVX2. They are read when torch is imported.
ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
_BEYOND_AVX2 = ("avx512", "avx10", "avx_vnni", "amx")

if __name__ == "__main__":
    found = torch.cpu.get_capabilities()
    kept = {name: value for name, value in found.items() if not name.startswith(_BEYOND_AVX2)}
    torch.cpu.get_capabilities = lambda: kept
    main(prog_name="nmt")
