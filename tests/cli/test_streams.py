import subprocess
from pathlib import Path

import pytest

from tests.support import NMT, STORED, environment

SCORE = ["score", STORED / "recorded.de", "-r", STORED / "recorded.de"]


def in_shell(arguments, redirection, folder=None, **variables):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *NMT, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, cwd=folder, env=environment(**variables))


@pytest.mark.parametrize("arguments", [SCORE, ["--help"]], ids=["score", "help"])
def test_a_closed_stdout_is_one_error(arguments):
    result = in_shell(arguments, ">&-")
    assert result.returncode == 1
    assert result.stderr == b"Error: Standard output is closed, so the result cannot be printed.\n"


def test_a_command_needs_neither_stdin_nor_stderr():
    result = in_shell(SCORE, "<&- 2>&-")
    assert (result.returncode, b"100.00" in result.stdout) == (0, True)


def test_an_ascii_stdout_gets_escapes(tmp_path):
    (tmp_path / "übel").write_text("Ein Hund.\n")
    result = in_shell(["score", "übel", "-r", "übel"], "", tmp_path, PYTHONIOENCODING="ascii")
    assert rb"\xfcbel" in result.stdout


def test_dev_stdout_appends_where_the_shell_does(tmp_path):
    (tmp_path / "in").write_text("The dog sees a ball.\n")
    (tmp_path / "all").write_text("Vorher.\n")
    in_shell(["translate", STORED / "model", "-o", "/dev/stdout"], "< in >> all", tmp_path)
    assert (tmp_path / "all").read_text() == "Vorher.\nDer Hund sieht einen Ball.\n"


@pytest.mark.parametrize("output", ["loop", "loop/inner"])
@pytest.mark.parametrize(
    "command",
    [
        ["translate", STORED / "model", "-i", STORED / "source.en"],
        ["preprocess", "-l", "en-de", "--train", STORED / "data/valid"],
        ["train", STORED / "data"],
        ["average-checkpoints", STORED / "run"],
        ["batch-by-length", STORED / "data"],
    ],
    ids=lambda command: command[0],
)
def test_a_loop_of_links_as_the_output_is_named(nmt, command, output):
    Path("loop").symlink_to("loop")
    assert "leads into a loop of links" in nmt(*command, "-o", output, status=1).err
