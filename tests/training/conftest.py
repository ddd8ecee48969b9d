import shutil
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def finished(unbroken, run):
    return Path(shutil.copytree(unbroken, run))
