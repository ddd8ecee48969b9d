import pytest
import sacrebleu

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.scoring import Text, score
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
