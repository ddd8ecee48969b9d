import inspect
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import nmt_cli
from nmt_cli.cli.main import main
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines
from tests.support import ROOT, STORED

ENGLISH, GERMAN = zip(*generate_pairs(120), strict=True)


def test_the_manuals_examples_run_and_print_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "model", "model")
    Path("corpus").mkdir()
    write_lines(Path("corpus/train.en"), ENGLISH)
    write_lines(Path("corpus/train.de"), GERMAN)
    page, names = (ROOT / "docs" / "python.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert capfd.readouterr() == ("", "")
    assert names["german"] == ["Der Hund sieht einen Ball."]
    assert "Wauwau" in names["with_terms"][0]
    assert names["right"].log_prob > names["wrong"].log_prob
    assert names["scores"]["bleu"] == pytest.approx(100)
    assert "no-such-folder" in names["message"]
    assert nmt_cli.Translator.load("my-model").languages == ("en", "de")


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_threads_may_share_a_translator(precision):
    translator = nmt_cli.Translator.load(STORED / "model", device="cpu", precision=precision)
    parts = [[*ENGLISH[n : n + 5], f"<b>{ENGLISH[n]}</b> See %s."] for n in range(0, 80, 5)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(translator.translate, parts))
    assert together == list(map(translator.translate, parts))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.translate("one string"), "Give a list of strings"),
        (lambda t: t.translate([None]), "Text 1 is a NoneType"),
        (lambda t: t.translate(["a"], beam=4), "no option beam,"),
        (lambda t: t.translate(["a"], fast="no"), "fast must be True or False, not 'no'"),
        (lambda t: t.translate(["a"], beam_size=0), "beam_size must be .* not 0"),
        (lambda t: t.translate(["a"], glossary="terms.tsv"), "glossary must map"),
        (lambda t: t.translate(["a"], glossary={"a": 1}), "terms must be strings"),
        (lambda t: t.rescore(["a"], []), "1 sources for 0 translations"),
        (lambda t: t.load(STORED / "model", device="gpu"), "no device 'gpu'"),
        (lambda t: t.load(STORED / "model", precision="int4"), "no precision 'int4'"),
        (lambda t: t.load([]), "list of paths is empty"),
        (lambda _: nmt_cli.preprocess("en", "corpus", "data"), "'en' is not a pair"),
        (
            lambda _: nmt_cli.train(STORED / "data", "/dev/null/run", steps=1),
            "Cannot write /dev/null/run",
        ),
        (
            lambda _: nmt_cli.average_checkpoints(STORED / "run", "model", last=0),
            "last must be .* not 0",
        ),
        (lambda _: nmt_cli.score(["a"], ["a", "b"]), "output has 1 lines? but reference 1 has 2"),
    ],
)
def test_each_mistake_is_named(translator, call, message):
    with pytest.raises(nmt_cli.NmtError, match=message):
        call(translator)


@pytest.mark.parametrize("command", ["preprocess", "train", "run", "import", "export"])
def test_a_function_takes_every_option_of_its_command(command):
    function = getattr(
        nmt_cli, {"import": "import_model", "export": "export_model"}.get(command, command)
    )
    options = {parameter.name for parameter in main.commands[command].params} - {"as_json"}
    assert options == inspect.signature(function).parameters.keys() - {"reporter"}
