"""The optional CPU kernels. The package's metadata is in setup.cfg."""

import platform
import shlex
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

KERNELS = Path("nmt_cli/kernels")
FLAGS = ["-std=c++17", "-O3", "-g0", "-fno-math-errno", "-ffp-contract=fast"]
QUIET_GCC = ["-Wno-maybe-uninitialized", "-Wno-uninitialized"]  # false alarms in GCC 12's headers

AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
NEON = ["-march=armv8.2-a+dotprod"]
INSTRUCTION_SETS = {
    ("linux", "x86_64"): {
        "avx2": AVX2,
        "avx_vnni": [*AVX2, "-mavxvnni"],
        "avx512": AVX512,
        "avx512_vnni": [*AVX512, "-mavx512vnni"],
    },
    ("linux", "aarch64"): {"neon": NEON},
    # A universal Python would have the kernels built for Intel's processors too.
    ("darwin", "arm64"): {"neon": [*NEON, "-arch", "arm64"]},
}


def kernels(name: str, flags: list[str]) -> Extension:
    return Extension(
        f"nmt_cli.kernels._{name}",
        sources=[str(KERNELS / f"{name}.cpp")],
        depends=sorted(map(str, KERNELS.rglob("*.h"))),
        extra_compile_args=[*FLAGS, *flags],
        extra_link_args=[*flags],
        optional=True,  # without a compiler, nmt installs and runs on torch alone
    )


class BuildKernels(build_ext):
    """Builds plain libraries, which ctypes opens with any version of Python."""

    def get_ext_filename(self, fullname: str) -> str:
        return f"{Path(*fullname.split('.'))}.so"

    def build_extensions(self) -> None:
        # GCC shares torch's OpenMP runtime. Apple's clang has none, and another clang would bring
        # a second one, whose threads would compete with torch's.
        version = subprocess.getoutput(shlex.join([*self.compiler.compiler_so_cxx, "--version"]))
        if "clang" not in version:
            for extension in self.extensions:
                extension.extra_compile_args += ["-fopenmp", *QUIET_GCC]
                extension.extra_link_args += ["-fopenmp"]
        self.parallel = True
        super().build_extensions()


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        _, _, system = super().get_tag()
        return "py3", "none", system


if __name__ == "__main__":
    instruction_sets = INSTRUCTION_SETS.get((sys.platform, platform.machine()), {})
    setup(
        ext_modules=[kernels(name, flags) for name, flags in instruction_sets.items()],
        cmdclass={"build_ext": BuildKernels, "bdist_wheel": WheelForAnyPython},
    )
