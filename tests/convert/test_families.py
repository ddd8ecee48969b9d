"""T5, MADLAD-400, M2M-100, NLLB and mBART-50, against Transformers' own classes."""

import json
import shutil
from pathlib import Path

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from tests.convert.published_models import ENGLISH, GERMAN, OTHER_SCRIPTS, SAVERS
from tests.convert.reference import assert_same_model, greedy

transformers = pytest.importorskip("transformers")

LINES = [*ENGLISH[:3], *OTHER_SCRIPTS, " ".join(ENGLISH[3:9]), "The ﬁne 10² dogs: ☃"]
EN_FR = Languages("en", "fr")
TAGS = {
    "m2m_100": ("en", "__fr__"),
    "nllb": ("eng_Latn", "fra_Latn"),
    "mbart_50": ("en_XX", "fr_XX"),
}


def their_input(family, folder):
    """The ids of `LINES` from English to French, and those that the target must start with."""
    if family == "madlad":  # its tokenizer is SentencePiece alone
        segmenter = sentencepiece.SentencePieceProcessor(str(folder / "spiece.model"))
        return [segmenter.encode(f"<2fr> {line}", add_eos=True) for line in LINES], []
    if family == "t5":
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        return tokenizer([f"translate English to French: {line}" for line in LINES]).input_ids, []
    source, target = TAGS[family]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, src_lang=source)
    return tokenizer(LINES).input_ids, [tokenizer.convert_tokens_to_ids(target)]


@pytest.mark.parametrize("family", SAVERS)
def test_ids_logits_and_greedy_output_equal_those_of_transformers(imported, family):
    folder = imported(family).theirs
    theirs = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder).eval()
    ours = imported(family).model.towards(EN_FR)
    assert_same_model(ours, theirs, LINES, *their_input(family, folder), length=8)


@pytest.mark.parametrize("family", SAVERS)
def test_int8_scores_are_near_those_of_fp32(imported, family):
    model = imported(family).model.towards(EN_FR)
    exact, fast = (greedy(model, LINES, 1, precision) for precision in ("fp32", "auto"))
    alike = [(a.score, b.score) for a, b in zip(exact, fast, strict=True) if a.pieces == b.pieces]
    assert len(alike) > len(LINES) / 2
    assert sum(abs(a - b) for a, b in alike) / len(alike) < 0.2


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_every_sentence_of_a_line_gets_the_prompt(imported, family):
    def translate(languages, lines, **options):
        translator = Translator.load(imported(family).ours, languages=languages, precision="fp32")
        return translator.translate_in_detail(lines, max_length=4, **options)

    [whole] = translate("en-fr", [" ".join(ENGLISH[:2])])
    apart = translate("eng_Latn-fra", ENGLISH[:2], raw=True)
    assert whole.score == pytest.approx(sum(each.score for each in apart), abs=1e-4)
    [german] = translate("en-de", [" ".join(ENGLISH[:2])])
    assert whole.score != pytest.approx(german.score, abs=1e-3)


@pytest.mark.parametrize("family", SAVERS)
def test_spans_terms_alignments_and_the_longest_line(imported, family):
    translator = Translator.load(imported(family).ours, languages="en-de")
    line = "A <b>dog</b> sees {n} balls."
    [found] = translator.translate_in_detail(
        [line], min_length=6, max_length=9, glossary={"dog": "Köter"}, align=True
    )
    assert [found.text.count(part) for part in ("<b>", "</b>", "{n}", "Köter")] == [1, 1, 1, 1]
    assert found.alignment
    assert all(source < len(line.split()) for source, _ in found.alignment)
    [long] = translator.translate_in_detail(["a " * 1023], raw=True, max_length=1, align=True)
    assert "too long" in long.warning


def test_the_commands_take_a_direction_and_list_them_without_one(nmt, imported):
    model = imported("t5").ours
    Path("a.en").write_text(ENGLISH[0] + "\n")
    Path("a.de").write_text(GERMAN[0] + "\n")
    for command in (["translate", model, "-i", "a.en"], ["rescore", model, "a"]):
        assert "en-de, en-fr" in nmt(*command, status=1).err
        assert "not translate en-ro" in nmt(*command, "-l", "en-ro", status=1).err
    translator = Translator.load(model, languages=("en", "deu"))
    assert (translator.languages, translator.directions) == (("en", "de"), [("en", "de"), EN_FR])
    [expected] = translator.rescore(ENGLISH[:1], GERMAN[:1])
    found = json.loads(nmt("rescore", model, "a", "-l", "en-de", "--json").out)
    assert found["log_prob"] == pytest.approx(expected.log_prob)
    assert json.loads(nmt("info", model, "--json").out)["languages"] == "en-de, en-fr"
    facts = json.loads(nmt("info", model, "-l", "en-fra", "--json").out)
    assert facts["languages"] == "en-fr"
    assert facts["prompt"]["before_source"].replace(" ", "") == "▁translate▁English▁to▁French:"
    nmt("import", imported("t5").theirs, "-l", "en-fra", "-o", "french")
    assert Translator.load("french").languages == EN_FR


def test_two_hundred_languages_are_stored_once_each(nmt, imported):
    directions = imported("nllb").model.record.directions
    assert len(list(directions)) == 202 * 201
    assert (imported("nllb").ours / "config.json").stat().st_size < 100_000
    typed = {"zh": "zho_Hans", "zh_TW": "zho_Hant", "ar": "arb_Arab", "ace-Arab": "ace_Arab"}
    typed |= {"no": "nob_Latn", "fa": "pes_Arab", "prs": "prs_Arab", "pt-BR": "por_Latn"}
    typed |= {"tw": "twi_Latn", "ak": "aka_Latn", "sw": "swh_Latn", "tl": "tgl_Latn"}
    typed |= {name: name for name in directions.pieces() - {"eng_Latn"}}
    for code, tag in typed.items():
        assert directions.choose(Languages("en", code)).prompt.forced == (tag,), code


def test_the_licence_is_shown_and_kept(nmt, imported):
    assert "non-commercial" in nmt("import", imported("nllb").theirs, "-o", "nllb").err
    assert Model.load(Path("nllb")).record.licence == "cc-by-nc-4.0"
    assert "states no licence" in nmt("import", imported("t5").theirs, "-o", "t5").err


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_sharded_half_precision_weights(nmt, imported, dtype):
    published = imported("nllb").theirs
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(published).to(dtype)
    for folder, shard_size in (("sharded", "20KB"), ("whole", "1GB")):
        shutil.copytree(published, folder, ignore=shutil.ignore_patterns("*.safetensors"))
        model.save_pretrained(folder, max_shard_size=shard_size)
        nmt("import", folder, "-o", f"from-{folder}")
        model = model.float()
    shards = sorted(Path("sharded").glob("*.safetensors"))
    assert len(shards) > 2
    assert {tensor.dtype for tensor in load_file(shards[0]).values()} == {dtype}
    sharded, whole = (load_file(f"from-{name}/model.safetensors") for name in ("sharded", "whole"))
    torch.testing.assert_close(sharded, whole, rtol=0, atol=0)
    shards[1].unlink()
    assert shards[1].name in nmt("import", "sharded", "-o", "broken", status=1).err


def test_the_first_mbart_and_a_missing_tokenizer_are_refused(nmt, imported):
    shutil.copytree(imported("mbart_50").theirs, "old")
    Path("old/tokenizer_config.json").write_text('{"tokenizer_class": "MBartTokenizer"}')
    assert "mBART-50" in nmt("import", "old", "-o", "model", status=1).err
    shutil.copytree(imported("t5").theirs, "bare", ignore=shutil.ignore_patterns("*.model"))
    assert "spiece.model" in nmt("import", "bare", "-o", "model", status=1).err
    assert not Path("model").exists()
