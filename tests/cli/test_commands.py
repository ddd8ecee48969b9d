import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import BashComplete

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.cli.main import main
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.data.text import write_lines
from tests import support
from tests.support import STORED

MODEL = STORED / "model"


def write_corpora(**parts):
    for prefix, part in parts.items():
        write_lines(Path(f"{prefix}.en"), [english for english, _ in part])
        write_lines(Path(f"{prefix}.de"), [german for _, german in part])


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


def test_run_learns_the_grammar_and_a_second_call_only_repeats_the_result(nmt):
    pairs = [pair for pair in generate_pairs(6000) if len(pair[0]) < 36]
    write_corpora(test=pairs[:40], train=pairs[40:])
    settings = [
        "model.d_model=48",
        "model.d_ff=96",
        "model.encoder_layers=1",
        "model.decoder_layers=1",
        "train.tokens_per_update=400",
        "train.learning_rate=0.015",
    ]
    command = ["run", "-l", "en-de", "--train", "train", "--test", "test", "-o", "out", "--json"]
    command += [
        "--recipe=demo",
        "--steps=300",
        "--precision=fp32",
        "--processes=1",
        *(f"--set={s}" for s in settings),
    ]
    result = json.loads(nmt(*command).out)
    assert result["bleu"] > 50
    nmt("translate", "out", "-i", "test.en", "-o", "again.de")
    assert (
        json.loads(nmt("score", "again.de", "-r", "test.de", "--json").out)[0]["bleu"]
        == result["bleu"]
    )
    Path("out/model/notes.txt").write_text("Mine.")
    second = nmt(*command, "--set=train.rdrop=1")
    assert "is finished" in second.err
    assert "For further updates only, train.rdrop is 1, not 0" in second.err
    assert Path("out/model/notes.txt").read_text() == "Mine."
    assert json.loads(second.out) == result
    kinds = [
        json.loads(nmt("info", f"out/{name}", "--json").out)["kind"]
        for name in ("data", "run", "model")
    ]
    assert kinds == ["data", "run", "model"]
    assert json.loads(nmt(*command, "--set=decode.max_length=3").out)["bleu"] < 10
    assert Model.load(Path("out/model")).decode.max_length == 3
    ruined = nmt(
        *command, "--steps=302", "--set=train.learning_rate=50", "--set=train.average_last=1"
    )
    assert json.loads(ruined.out) == result
    shutil.rmtree("out/run")
    assert "would replace out/model" in nmt(*command, status=1).err


def test_a_finished_automatic_run_keeps_the_search_it_was_given(nmt):
    pairs = generate_pairs(220)
    write_corpora(valid=pairs[:5], train=pairs[5:])
    command = ["run", "-l", "en-de", "--train", "train", "--valid", "valid", "-o", "out"]
    command += ["--steps=1", "--processes=1", "--set=model.layers=1", "--set=model.d_model=16"]
    nmt(*command, "--set=decode.max_length=4")
    assert "from now on, decode.alpha is 1, not 0.6" in nmt(*command, "--set=decode.alpha=1").err
    nmt(*command)
    decode = Model.load(Path("out/model")).decode
    assert (decode.max_length, decode.alpha) == (4, 1)


def test_batch_by_length_saves_its_plan(nmt, data):
    report = json.loads(
        nmt("batch-by-length", data, "--max-tokens", 200, "-o", "plan", "--json").out
    )
    plan = [json.loads(line) for line in Path("plan").read_text().splitlines()]
    assert len(plan) == report["batches"]
    assert sorted(pair for batch in plan for pair in batch["pairs"]) == list(
        range(len(Dataset(data).train))
    )
    assert sum(row["pairs"] for row in report["histogram"]) == report["pairs"]


def test_translate_keeps_lines_and_reports_trouble_by_number(nmt):
    Path("in").write_bytes(b"\xef\xbb\xbfThe dog\rsees a ball.\r\n\r\n" + b"a dog " * 300)
    result = nmt("translate", MODEL, "-i", "in", "--json", "--max-length", 40)
    first, blank, _ = map(json.loads, result.out.splitlines())
    assert "Hund" in first["text"]
    assert first["score"] < 0
    assert blank["text"] == ""
    assert "in, line 3: too long" in result.err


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


def test_as_a_co_process_it_answers_each_line_and_leaves_quietly():
    environment = dict(os.environ, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    process = support.start(["translate", MODEL], env=environment, **pipes)
    for line, word in (("The king sees a ball.", "König"), ("A cat finds the book.", "Katze")):
        print(line, file=process.stdin, flush=True)
        assert word in process.stdout.readline()
    process.stdout.close()  # as `| head` does
    print("One more.", file=process.stdin, flush=True)
    assert process.wait(60) == 0
    assert process.stderr.read() == ""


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
