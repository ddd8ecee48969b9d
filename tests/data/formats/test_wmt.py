from xml.sax.saxutils import escape

import pytest

from nmt_cli.data.corpus import Corpus
from nmt_cli.data.formats.wmt import sgm_lines, wmt_outputs, wmt_references
from nmt_cli.errors import NmtError
from nmt_cli.scoring.texts import read_references
from nmt_cli.text.languages import Languages
from tests.data.formats.samples import PAIRS, read, segments

TEST_SET = f"""<dataset><collection>
<doc><src lang="en">{segments("ab")}</src>
  <ref lang="de" translator="A"><seg id="2">A2</seg></ref>
  <ref lang="de" translator="B">{segments(["B1", "B2"])}</ref>
  <hyp lang="de" system="S">{segments(["S1", "S2"])}</hyp></doc>
<doc testsuite="odd"><src lang="en">{segments("x")}</src></doc>
<doc><src lang="en">{segments("c")}</src>
  <ref lang="de" translator="A">{segments(["A3"])}</ref>
  <hyp lang="de" system="S">{segments(["S3"])}</hyp></doc>
</collection></dataset>"""


def test_references_and_outputs_stay_in_line_with_the_source(tmp_path):
    pairs = read(tmp_path, "a.xml", TEST_SET)
    assert pairs == [("a", "B1"), ("b", "A2"), ("c", "A3")]
    assert wmt_references(tmp_path / "a.xml") == {"A": ["", "A2", "A3"], "B": ["B1", "B2", ""]}
    assert wmt_outputs(tmp_path / "a.xml") == {"S": ["S1", "S2", "S3"]}


def test_two_sgm_files_are_a_corpus(tmp_path):
    for name, side in zip(("src", "ref"), zip(*PAIRS, strict=True), strict=True):
        (tmp_path / f"{name}.sgm").write_text(f"<{name}set>\n<doc>\n{segments(side)}</doc>\n")
    corpus = Corpus.find(f"{tmp_path}/src.sgm,{tmp_path}/ref.sgm", Languages("en", "de"))
    assert [(pair.source, pair.target) for pair in corpus.pairs()] == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [("<seg>a\n<seg>b</seg>", "line 2"), ("<seg>a", "ends inside"), ("a", "has no <seg>")],
)
def test_a_broken_sgm_file_is_refused(tmp_path, content, message):
    (tmp_path / "a.sgm").write_text(content)
    with pytest.raises(NmtError, match=message):
        list(sgm_lines(tmp_path / "a.sgm"))


def test_two_mteval_files_are_a_corpus_and_a_reference(tmp_path):
    for name, side in zip(("src", "ref"), zip(*PAIRS, strict=True), strict=True):
        body = segments(f" {escape(line)} " for line in side)
        (tmp_path / f"{name}.xml").write_text(
            f'<?xml version="1.0"?>\n<mteval>\n<{name}set><doc>\n<title>A talk</title>\n'
            f"{body}</doc></{name}set>\n</mteval>\n"
        )
    corpus = Corpus.find(f"{tmp_path}/src.xml,{tmp_path}/ref.xml", Languages("en", "de"))
    assert [(pair.source, pair.target) for pair in corpus.pairs()] == PAIRS
    [reference] = read_references(tmp_path / "ref.xml", "utf-8", "de")
    assert list(reference.lines) == [german for _, german in PAIRS]
    with pytest.raises(NmtError, match="Name both sides"):
        list(Corpus.find(f"{tmp_path}/src.xml", Languages("en", "de")).pairs())
