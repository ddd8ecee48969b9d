import json
import shutil
from pathlib import Path

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines


def write_corpora(**parts):
    for prefix, part in parts.items():
        write_lines(Path(f"{prefix}.en"), [english for english, _ in part])
        write_lines(Path(f"{prefix}.de"), [german for _, german in part])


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
