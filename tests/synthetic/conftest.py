from pathlib import Path

import pytest

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines


@pytest.fixture
def texts(tmp_path, monkeypatch):
    """The corpus `real`, also as a table with German first, and other text in `more.*`."""
    monkeypatch.chdir(tmp_path)
    pairs = [pair for pair in dict(generate_pairs(700)).items() if len(pair[0]) < 36]
    real, more = pairs[:60], pairs[60:140]
    for side, language in enumerate(("en", "de")):
        write_lines(Path(f"real.{language}"), [pair[side] for pair in real])
        write_lines(Path(f"more.{language}"), [pair[side] for pair in more])
    write_lines(Path("real.tsv"), [f"{german}\t{english}" for english, german in real])
    return real, more
