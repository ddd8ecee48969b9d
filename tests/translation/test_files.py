import gzip
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text import windows
from nmt_cli.text.lines import read_lines, write_lines
from nmt_cli.translation import setup
from nmt_cli.translation.translator import Translator
from tests.support import STORED, environment

MODEL = STORED / "model"
LINES = [source for source, _ in generate_pairs(24)]
LINES[7] = ""
KILLED_COMMAND = """
import itertools, os
from nmt_cli.cli.main import main
from nmt_cli.translation import files, setup
translate, calls = files._translate, itertools.count()
files._translate = lambda *given: os.kill(os.getpid(), 9) if next(calls) == 2 else translate(*given)
setup.Setup.characters_per_part = lambda *_: 150
main()
"""


class Watched:
    """Notes the lines that are translated, and presses Ctrl-C after so many parts."""

    def __init__(self):
        self.lines, self.parts_left = [], None

    def stop_after(self, parts):
        self.lines, self.parts_left = [], parts


@pytest.fixture
def watched(nmt, monkeypatch):
    write_lines(Path("in"), LINES)
    watched, translate = Watched(), Translator.translate_in_detail

    def translate_watched(self, lines, **options):
        if watched.parts_left == 0:
            watched.parts_left = None
            raise KeyboardInterrupt
        if watched.parts_left:
            watched.parts_left -= 1
        watched.lines += lines
        return translate(self, lines, **options)

    monkeypatch.setattr(Translator, "translate_in_detail", translate_watched)
    monkeypatch.setattr(setup.Setup, "characters_per_part", lambda *_: 150)
    monkeypatch.setattr(windows, "WINDOW_LINES", 16)
    return watched


def command(output, *options):
    return ["translate", MODEL, "-i", "in", "-o", output, "--precision", "fp32", *options]


def names():
    return sorted(path.name for path in Path().iterdir())


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("", []),
        ("", ["--sample", "--temperature", 3, "--n-best", 2, "--max-length", 9]),
        ("", ["--n-best", 2, "--align"]),
        (".gz", ["--json"]),
        (".xz", ["--raw"]),
    ],
)
def test_a_stopped_translation_goes_on_and_equals_an_unbroken_one(nmt, watched, suffix, options):
    nmt(*command(f"whole{suffix}", *options))
    watched.stop_after(1)
    assert "same command to go on" in nmt(*command(f"out{suffix}", *options), status=1).err
    watched.parts_left = 2
    nmt(*command(f"out{suffix}", *options), status=1)
    assert not Path(f"out{suffix}").exists()
    assert "Going on after" in nmt(*command(f"out{suffix}", *options)).err
    assert sorted(watched.lines) == sorted(LINES)  # each was translated once
    assert Path(f"out{suffix}").read_bytes() == Path(f"whole{suffix}").read_bytes()
    assert names() == ["in", f"out{suffix}", f"whole{suffix}"]


@pytest.mark.parametrize("options", [{}, {"sample": True, "temperature": 3, "max_length": 9}])
def test_the_parts_give_what_one_call_gives(nmt, watched, translator, options):
    nmt(*command("out", *(["--sample", "--temperature", 3, "--max-length", 9] if options else [])))
    assert list(read_lines(Path("out"))) == translator.translate(LINES, **options)


def test_it_goes_on_after_a_kill_that_tore_the_last_record(nmt, watched, monkeypatch):
    monkeypatch.setattr(windows, "WINDOW_LINES", 8192)
    arguments = [*map(str, command("out", "--json")), "--threads=1"]
    killed = subprocess.run([sys.executable, "-c", KILLED_COMMAND, *arguments], env=environment())
    assert killed.returncode == -signal.SIGKILL
    (saved,) = Path().glob(".progress*")
    saved.write_bytes(saved.read_bytes()[:-9])
    nmt(*command("whole", "--json"))
    monkeypatch.setattr(setup.Setup, "characters_per_part", lambda *_: 999)  # as on more threads
    watched.stop_after(1)
    nmt(*arguments, status=1)
    nmt(*arguments)
    assert 0 < len(watched.lines) < len(LINES)
    assert Path("out").read_bytes() == Path("whole").read_bytes()
    assert names() == ["in", "out", "whole"]


@pytest.mark.parametrize("change", ["input", "model", "option", "glossary", "memory"])
def test_after_a_change_it_starts_anew(nmt, watched, unbroken, change):
    write_lines(Path("terms"), ["dog\tWauwau"])
    arguments = command("out", "--glossary", "terms", "--max-length", 12)
    if change == "memory":
        arguments = command("out", "--memory", "terms")
    watched.stop_after(2)
    nmt(*arguments, status=1)
    if change == "input":
        write_lines(Path("in"), [*LINES[:-1], "A cat."])
    elif change == "model":
        arguments[1] = unbroken
    elif change == "option":
        arguments += ["--alpha", 1]
    else:
        write_lines(Path("terms"), ["dog\tKöter"])
    watched.stop_after(None)
    assert "Starting anew" in nmt(*arguments).err
    assert len(watched.lines) == len(LINES)
    assert names() == ["in", "out", "terms"]


def test_a_mistyped_option_does_not_cost_the_saved_work(nmt, watched):
    for options in ([], ["--beam-size", 2]):
        watched.stop_after(2)
        nmt(*command("out", *options), status=1)
    assert "Going on after" in nmt(*command("out")).err


def test_a_late_bad_byte_is_found_before_any_translating(nmt, watched):
    Path("in.gz").write_bytes(gzip.compress(b"A dog.\n" * 30_000 + b"caf\xe9\n"))
    assert "in.gz, line 30,001" in nmt("translate", MODEL, "-i", "in.gz", status=1).err
    assert watched.lines == []


@pytest.mark.parametrize("lines", [2, 200_000])
def test_cr_line_ends_are_named(nmt, lines):
    Path("in").write_bytes(b"A dog.\r" * lines)
    assert "in ends its lines with CR alone" in nmt(*command("out"), status=1).err
