"""Runs the kernels' tests on a copy of the project that is built with AddressSanitizer."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SANITIZE = "-fsanitize=address -fno-omit-frame-pointer"


def library(name: str) -> str:
    return subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "project")
        shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.so"))
        flags = dict.fromkeys(("CFLAGS", "CXXFLAGS", "LDFLAGS"), SANITIZE)
        build = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
        subprocess.run(build, cwd=copy, env=os.environ | flags, check=True)
        preload = f"{library('libasan.so')} {library('libstdc++.so')}"
        runtime = {"LD_PRELOAD": preload, "ASAN_OPTIONS": "detect_leaks=0"}
        tests = [
            sys.executable,
            "-m",
            "pytest",
            "--capture=sys",
            "tests/kernels",
            "tests/training/test_passes.py",
            "tests/decoding/backends/test_steppers.py",
            "tests/decoding/backends/test_native.py",
        ]
        sys.exit(subprocess.run(tests, cwd=copy, env=os.environ | runtime).returncode)
