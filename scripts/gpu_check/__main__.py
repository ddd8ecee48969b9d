import argparse
import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from scripts import gpu_check
from scripts.gpu_check.table import print_table

_ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.gpu_check", description=gpu_check.__doc__)
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses, at small sizes"
    )
    device = parser.parse_args().device
    with tempfile.TemporaryDirectory(prefix="nmt-gpu-check-") as name:
        work = Path(name)
        if not find_spec("nmt_cli.recipes"):
            _lay_out_package(work / "library")
        from scripts.gpu_check.rows import all_rows

        # A fork saves importing torch for each row, but CUDA is only safe in a new process.
        start_method = "fork" if device == "cpu" and sys.platform == "linux" else "spawn"
        if start_method == "fork":
            import torch._dynamo  # noqa: F401  (every optimiser imports it, which takes seconds)

        passed = print_table(all_rows(device, work), work, start_method)
    sys.exit(0 if passed else 1)


def _lay_out_package(library: Path) -> None:
    """Stands in for pip, which puts the recipes inside the package, where nmt is not installed."""
    shutil.copytree(_ROOT / "nmt_cli", library / "nmt_cli")
    shutil.copytree(_ROOT / "recipes", library / "nmt_cli" / "recipes")
    del sys.modules["nmt_cli"]
    sys.path.insert(0, str(library))
    paths = [str(library), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(path for path in paths if path)


if __name__ == "__main__":
    main()
