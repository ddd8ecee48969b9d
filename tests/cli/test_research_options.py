import json
from pathlib import Path

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines
from tests.support import STORED

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def test_the_commands_print_what_the_library_returns(nmt, translator):
    write_lines(Path("a.en"), [ENGLISH[0], ""])
    command = ["translate", *[STORED / "model"] * 2, "-i", "a.en", "--precision=fp32"]
    [expected] = translator.translate_in_detail(ENGLISH[:1], n_best=2, align=True)
    first, blank = map(
        json.loads, nmt(*command, "--n-best=2", "--align", "--json").out.splitlines()
    )
    assert [each["text"] for each in first["n_best"]] == [each.text for each in expected.n_best]
    assert list(map(tuple, first["alignment"])) == list(expected.alignment)
    assert blank["text"] == ""
    rows = [row.split("\t") for row in nmt(*command, "--n-best=2").out.splitlines()]
    assert [row[0] for row in rows] == ["1", "1", "2"]
    assert rows[0][1:] == [f"{expected.score:.4f}", expected.text]
    write_lines(Path("a.de"), [GERMAN[0], "x " * 2000])
    rescored = nmt("rescore", STORED / "model", "a", "--precision=fp32")
    [likelihood] = translator.rescore(ENGLISH[:1], GERMAN[:1])
    assert rescored.out == f"1\t{likelihood.log_prob:.4f}\t{likelihood.pieces}\n2\t-inf\t1\n"
    assert "line 2: too long" in rescored.err
