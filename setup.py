"""The optional CPU kernels. The package's metadata is in setup.cfg."""

import platform
import sys
from pathlib import Path

from setuptools import Extension, setup

KERNELS = Path("nmt_cli/kernels")
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
INSTRUCTION_SETS = {"avx2": AVX2, "avx512": AVX512, "avx512_vnni": [*AVX512, "-mavx512vnni"]}
FLAGS = ["-std=c++17", "-O3", "-g0", "-fopenmp", "-fno-math-errno", "-ffp-contract=fast"]
FLAGS += ["-Wno-maybe-uninitialized", "-Wno-uninitialized"]  # false alarms in GCC 12's own headers


def kernels(name: str) -> Extension:
    return Extension(
        f"nmt_cli.kernels._{name}",
        sources=[str(KERNELS / f"{name}.cpp")],
        depends=sorted(map(str, KERNELS.rglob("*.h"))),
        extra_compile_args=[*FLAGS, *INSTRUCTION_SETS[name]],
        extra_link_args=["-fopenmp"],
        optional=True,  # without a compiler, nmt installs and runs on torch alone
    )


if __name__ == "__main__":
    can_run_them = sys.platform == "linux" and platform.machine() == "x86_64"
    setup(ext_modules=[kernels(name) for name in INSTRUCTION_SETS if can_run_them])
