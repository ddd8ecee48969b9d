import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import BashComplete

from nmt_cli.cli.main import main
from tests.support import STORED

MODEL = STORED / "model"


@pytest.mark.parametrize("command", main.commands)
def test_help_ends_with_an_example(nmt, command):
    assert nmt(command, "--help").out.splitlines()[-1].split()[:2] == ["nmt", command]


def test_help_and_score_do_not_import_torch():
    program = (
        "import sys; from nmt_cli.cli.main import main\n"
        "for command in main.commands: main([command, '--help'], standalone_mode=False)\n"
        "main(['score', sys.argv[1], '-r', sys.argv[1], '--json'], standalone_mode=False)\n"
        "sys.exit('torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program, STORED / "recorded.de"])
    assert b'"chrf": 100.0' in output


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["translate", MODEL, "-i", "in", "-o", "./in"], 1, "also the output"),
        (["translate", MODEL, "-i", "absent"], 1, "absent: No such file"),
        (["translate", MODEL, "-i", "bad", "-o", "in"], 1, "bad, line 2"),
        (["translate", "absent", "-i", "in"], 1, "absent does not exist"),
        (["translate", MODEL, "-i", "in", "--device", "cuda:99"], 1, "Cannot use cuda:99"),
        (["translate", MODEL, "-i", "in", "--min-length", 9, "--max-length", 3], 2, "least length"),
        (["translate", MODEL, "--beam-size", 0], 2, "--beam-size"),
        (["score", "in", "-r", "in", "--encoding", "ansi?"], 2, "not an encoding"),
        (["train", ".", "-o", "run"], 1, "not prepared data"),
        (["train", STORED / "data", "-o", "in/run"], 1, "Cannot write in/run"),
        (["preprocess", "-l", "english", "--train", "in", "-o", "data"], 2, "such as en-de"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_nothing(nmt, arguments, status, message):
    Path("in").write_text("A dog.\n")
    Path("bad").write_bytes(b"fine\n\xe9\n")
    assert message in nmt(*arguments, status=status).err
    assert sorted(path.name for path in Path().iterdir()) == ["bad", "in"]
    assert Path("in").read_text() == "A dog.\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("nmt tr", ["train", "translate"]),
        ("nmt run --recipe ti", ["tiny"]),
        ("nmt run --set model.d_m", ["model.d_model"]),
        ("nmt run --train cor", ["file"]),
    ],
)
def test_the_shell_completes(words, expected):
    *before, typed = words.split()[1:]
    found = BashComplete(main, {}, "nmt", "").get_completions(before, typed)
    assert [each.value if each.type == "plain" else each.type for each in found] == expected
