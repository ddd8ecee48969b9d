import json
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import sacrebleu
from sacrebleu.dataset import DATASETS

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.scoring.metrics import score
from nmt_cli.scoring.texts import Text, read_text
from nmt_cli.text.lines import write_lines
from tests.support import Notes

OUTPUT, FIRST, SECOND = ([de for _, de in generate_pairs(60, seed)] for seed in (1, 2, 3))


@pytest.mark.parametrize("lowercase", [False, True])
def test_equals_sacrebleu_with_two_references(lowercase):
    references = [Text("a", FIRST), Text("b", SECOND)]
    ours, perfect = score([Text("out", OUTPUT), references[0]], references, "de", lowercase)
    assert ours["bleu"] == sacrebleu.corpus_bleu(OUTPUT, [FIRST, SECOND], lowercase=lowercase).score
    assert (
        ours["chrf"]
        == sacrebleu.CHRF(lowercase=lowercase).corpus_score(OUTPUT, [FIRST, SECOND]).score
    )
    assert "nrefs:2" in ours["bleu_signature"]
    assert perfect["bleu"] == pytest.approx(100)


@pytest.mark.parametrize("language", ["zh", "zh-CN", "ZH_tw"])
def test_chinese_gets_its_tokenizer(language):
    [result] = score([Text("o", ["一只狗在街上跑。"])], [Text("r", ["一只狗在街上走。"])], language)
    assert "tok:zh" in result["bleu_signature"]
    assert result["bleu"] > 50


def test_unequal_line_counts_are_refused():
    with pytest.raises(NmtError, match="out has 59 lines but ref has 60"):
        score([Text("out", OUTPUT[1:])], [Text("ref", FIRST)])


@pytest.mark.parametrize("language", [None, "en"])
def test_warns_of_chinese_under_another_tokenizer(language):
    notes, text = Notes(), Text("r", ["一只狗在街上走。"])
    score([text], [text], language, reporter=notes)
    assert "-l en-zh" in notes.text


@pytest.mark.parametrize(
    ("lines", "cause"), [([*FIRST, ""], "blank lines"), (["\r".join(FIRST)], "CR alone")]
)
def test_the_cause_of_unequal_counts_is_named(lines, cause):
    with pytest.raises(NmtError, match=cause):
        score([Text("out", lines)], [Text("ref", FIRST)])


def test_warns_of_tokenised_text_only():
    notes, tokenized = Notes(), [line.replace(".", " .") for line in OUTPUT]
    score([Text("plain", OUTPUT), Text("split", tokenized)], [Text("ref", FIRST)], reporter=notes)
    assert notes.text.startswith("split looks tokenised")
    assert notes.text.count("\n") == 1


def test_blank_references_are_counted_in_a_warning():
    notes = Notes()
    score([Text("out", OUTPUT)], [Text("ref", ["", " ", *FIRST[2:]])], reporter=notes)
    assert notes.text.startswith("ref is blank in 2 of its 60 lines")


def test_every_metric_of_a_file_equals_sacrebleu_s(tmp_path):
    output = ["", "a\rb\u2028c", *FIRST[2:20], *OUTPUT[20:]]
    write_lines(tmp_path / "out", output)
    references = [Text("a", FIRST), Text("b", ["", *SECOND[1:]])]
    [ours] = score([read_text(tmp_path / "out")], references, more_metrics=["ter", "chrf++"])
    theirs = {"bleu": sacrebleu.BLEU(), "chrf": sacrebleu.CHRF(), "ter": sacrebleu.TER()}
    for name, metric in (theirs | {"chrfpp": sacrebleu.CHRF(word_order=2)}).items():
        assert ours[name] == metric.corpus_score(output, [r.lines for r in references]).score
        assert ours[f"{name}_signature"] == str(metric.get_signature())


def test_memory_does_not_grow_with_the_lines(tmp_path):
    def peak(repeats):
        write_lines(tmp_path / "text", FIRST * repeats)
        tracemalloc.start()
        score([read_text(tmp_path / "text")], [read_text(tmp_path / "text")])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(1) > peak(6) / 2


def test_significance_and_further_metrics_equal_the_sacrebleu_command_s(nmt):
    for name, lines in {
        "ref": FIRST,
        "a": FIRST[:9] + OUTPUT[9:],
        "b": FIRST[:12] + SECOND[12:],
    }.items():
        write_lines(Path(name), lines)
    options = ["--paired-bs", "-m", "bleu", "chrf", "ter", "--chrf-word-order", "2", "-f", "text"]
    command = [sys.executable, "-m", "sacrebleu", "ref", "-i", "a", "b", "-w", "4", *options]
    table = subprocess.check_output(command, encoding="utf-8")
    arguments = ["score", "a", "b", "-r", "ref", "--metric=ter", "--metric=chrF++"]
    results, keys = json.loads(nmt(*arguments, "--json").out), ("bleu", "chrfpp", "ter")
    ours = [(f"{each[k]:.4f}", f"{each[k + '_ci']:.4f}") for each in results for k in keys]
    assert ours == re.findall(r"([\d.]+) \([\d.]+ ± ([\d.]+)\)", table)
    assert [f"{results[1][k + '_p']:.4f}" for k in keys] == re.findall(r"p = ([\d.]+)", table)
    assert f"{results[1]['bleu_p']:.3f}" in nmt(*arguments).out


def test_an_output_does_not_differ_significantly_from_itself():
    assert score([Text("a", OUTPUT), Text("b", OUTPUT)], [Text("r", FIRST)])[1]["bleu_p"] == 1


def test_details_score_by_length_and_find_the_lines_that_differ_most(nmt):
    changed = [*OUTPUT[:6], FIRST[6], OUTPUT[7], "?", *OUTPUT[9:]]
    for name, lines in {"ref": FIRST, "a": OUTPUT, "b": changed}.items():
        write_lines(Path(name), lines)
    first, second = json.loads(nmt("score", "a", "b", "-r", "ref", "--details", "--json").out)
    assert [(each["line"], each["chrf_gain"] > 0) for each in second["differ_most"]] == [
        (7, True),
        (9, False),
    ]
    short = [n for n, line in enumerate(FIRST) if len(re.findall(r"\w+|\S", line)) <= 10]
    expected = sacrebleu.corpus_bleu([OUTPUT[n] for n in short], [[FIRST[n] for n in short]])
    assert first["by_length"][0]["bleu"] == expected.score
    assert sum(each["lines"] for each in first["by_length"]) == len(FIRST)
    assert FIRST[6] in nmt("score", "a", "b", "-r", "ref", "--details").out


def test_a_named_test_set_is_taken_from_sacrebleu(nmt, monkeypatch):
    write_lines(Path("cached"), FIRST)
    monkeypatch.setattr(DATASETS["wmt14"], "get_reference_files", {"en-de": ["cached"]}.get)
    command = ["score", "cached", "--json", "-t"]
    assert json.loads(nmt(*command, "wmt14", "-l", "en-de").out)[0]["chrf"] == 100
    assert "Did you mean wmt14?" in nmt(*command, "WMT14", "-l", "en-de", status=1).err
    assert "has no en-zh" in nmt(*command, "wmt14", "-l", "en-zh", status=1).err
