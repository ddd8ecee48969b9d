"""Import and export, against Transformers' own Marian classes."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
import sentencepiece
import torch
from safetensors.torch import load_file, save_file

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import DecodeConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.storage import digest
from nmt_cli.text.lines import write_lines
from nmt_cli.text.segment import Segment
from nmt_cli.translation.casing import Recaser
from nmt_cli.translation.splitting import SentenceSplitter
from nmt_cli.translation.translator import Translator
from tests.support import BOS, CPU, EOS, PAD, STORED, best_pieces, saved_random_model

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

ENGLISH, GERMAN = map(list, zip(*generate_pairs(200), strict=True))
LINES = [*ENGLISH[:5], ">>deu<< " + ENGLISH[5], "The ﬁne 10² dogs: 狗"]
LENGTH = 10


def save_marian(folder, **settings):
    """Laid out as OPUS-MT's are: the end is piece 0, and padding is last, zero, and the start."""
    pieces = dict.fromkeys(["</s>", "<unk>", ">>deu<<", ">>fra<<"])
    for name, text in (("source", ENGLISH), ("target", GERMAN)):
        with (folder / f"{name}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(text), model_writer=file, vocab_size=90, minloglevel=2
            )
        processor = sentencepiece.SentencePieceProcessor(str(folder / f"{name}.spm"))
        pieces |= dict.fromkeys(processor.id_to_piece(list(range(3, 90))))
    files = [str(folder / name) for name in ("source.spm", "target.spm", "vocab.json")]
    Path(files[2]).write_text(json.dumps({p: n for n, p in enumerate([*pieces, "<pad>"])}))
    tokenizer = transformers.MarianTokenizer(*files, source_lang="en", target_lang="de")
    tokenizer.save_pretrained(folder)
    shape = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 1, "vocab_size": len(pieces) + 1}
    for stack in ("encoder", "decoder"):
        shape |= {f"{stack}_attention_heads": 4, f"{stack}_ffn_dim": 48}
    ids = {"pad_token_id": len(pieces), "decoder_start_token_id": len(pieces), "eos_token_id": 0}
    usual = {"activation_function": "swish", "scale_embedding": True}
    torch.manual_seed(0)
    model = transformers.MarianMTModel(
        transformers.MarianConfig(**shape, **ids, **usual | settings)
    )
    with torch.no_grad():
        for name, tensor in [*model.named_parameters(), ("bias", model.final_logits_bias)]:
            if "positions" not in name:
                tensor += torch.randn_like(tensor) * (0.1 if "shared" in name else 0.25)
        model.model.shared.weight[-1] = 0
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def marian(tmp_path_factory):
    return save_marian(tmp_path_factory.mktemp("marian"))


@torch.no_grad()
def assert_equivalent(ours, folder, their_ids, lines):
    """`their_ids` has Transformers' id for each of ours."""
    theirs = transformers.MarianMTModel.from_pretrained(folder).eval()
    tokenizer, vocabulary = transformers.MarianTokenizer.from_pretrained(folder), ours.vocabulary
    their_ids, banned = torch.tensor(their_ids), [[their_ids[n]] for n in vocabulary.banned]
    sources, config = vocabulary.encode(lines), DecodeConfig(1, min_length=0, max_length=LENGTH)
    outputs = best_pieces(ours, sources, config)
    assert len({tuple(each.pieces) for each in outputs}) > 1
    for line, german, source, output in zip(lines, GERMAN, sources, outputs, strict=False):
        [target] = vocabulary.encode([german], as_target=True)
        read, fed = torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]])
        encoded = tokenizer(line, text_target=german)
        assert encoded.input_ids == their_ids[read[0]].tolist()
        assert encoded.labels == their_ids[[*target, EOS]].tolist()
        model = ours.transformer()
        table, bias = model.embedding.weight, model.embedding.output_bias
        logits = torch.nn.functional.linear(model(read, fed), table, bias)
        expected = theirs(their_ids[read], decoder_input_ids=their_ids[fed]).logits[..., their_ids]
        torch.testing.assert_close(logits[..., EOS:], expected[..., EOS:], atol=1e-4, rtol=0)
        search = {"num_beams": 1, "max_length": LENGTH + 2, "bad_words_ids": banned}
        [written] = theirs.generate(their_ids[read], **search)
        assert written[1:-1].tolist() == their_ids[output.pieces].tolist()
        text = tokenizer.decode(written, skip_special_tokens=True)
        assert vocabulary.decode(output.pieces).split() == text.split()


@pytest.mark.parametrize(
    "settings", [{}, {"activation_function": "gelu", "scale_embedding": False}], ids=str
)
def test_an_imported_model_equals_transformers_and_goes_back(nmt, tmp_path, settings):
    (folder := tmp_path / "theirs").mkdir()
    nmt("import", save_marian(folder, **settings), "-o", "model")
    ours = Model.load(Path("model"))
    assert str(ours.languages) == "en-de"
    assert_equivalent(ours, folder, ours.vocabulary.marian_ids, LINES)
    nmt("export", "model", "--to", "transformers", "-o", "back")
    assert_equivalent(ours, "back", list(range(len(ours.vocabulary))), LINES)


def test_the_paper_s_model_equals_its_export(nmt, trained):
    ours = saved_random_model(trained)
    nmt("export", "model", "--to", "transformers", "-o", "theirs")
    assert_equivalent(ours, "theirs", list(range(len(ours.vocabulary))), ENGLISH[:6])


def test_what_is_no_model_gets_the_advice_that_fits(nmt, marian):
    assert "nmt import" in nmt("info", marian, status=1).err
    Path("news.en").write_text("A dog runs.")
    assert "-i FILE" in nmt("translate", marian / "vocab.json", "-i", "news.en", status=1).err


def test_pre_norm_cannot_be_exported(nmt, trained):
    saved_random_model(trained, norm="pre")
    assert "post-norm" in nmt("export", "model", "--to=transformers", "-o", "out", status=1).err
    assert not Path("out").exists()


def test_an_imported_model_takes_the_fast_path_keeps_spans_and_fine_tunes(nmt, marian):
    nmt("import", marian, "-o", "model")
    model = Model.load(Path("model"))
    exact, fast = (
        best_pieces(model, model.vocabulary.encode(LINES), DecodeConfig(max_length=1), precision)
        for precision in ("fp32", "auto")
    )
    assert [each.score for each in fast] == pytest.approx([each.score for each in exact], abs=0.2)
    [text] = Translator([model], CPU).translate([">>deu<< A <b>dog</b> sees {n}."], max_length=9)
    assert [text.count(span) for span in ("<b>", "</b>", "{n}", ">>deu<< ")] == [1, 1, 1, 0]
    write_lines(Path("a.en"), ENGLISH)
    write_lines(Path("a.de"), GERMAN)
    options = ["--steps=20", "--set=train.checkpoint_every=10", "--set=decode.max_length=5"]
    nmt("run", "-l", "en-de", "--train", "a", "--from", "model", "-o", "tuned", *options)
    log = map(json.loads, Path("tuned/run/log.jsonl").read_text().splitlines())
    start, first, last = (entry["loss"] for entry in log if entry["event"] == "validation")
    assert last < first < start
    tuned = Model.load(Path("tuned/run/checkpoints/step-0000020")).vocabulary
    assert len(tuned) > len(model.vocabulary)
    assert list(map(tuned.decode, tuned.encode(GERMAN, as_target=True))) == GERMAN


def test_pickled_weights_are_read_and_pickled_code_is_not_run(nmt, marian):
    class Code:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    shutil.copytree(marian, "old", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save({"weight": Code()}, "old/pytorch_model.bin")
    assert "was not run" in nmt("import", "old", "-o", "a", status=1).err
    assert not Path("ran").exists()
    weights = transformers.MarianMTModel.from_pretrained(marian).state_dict()
    torch.save(weights, "old/pytorch_model.bin")
    nmt("import", "old", "-o", "a")
    nmt("import", marian, "-o", "b")
    assert Path("a/model.safetensors").read_bytes() == Path("b/model.safetensors").read_bytes()


def test_a_multi_target_model_gets_its_tag_from_the_line_or_from_the_direction(nmt, marian):
    def translate(line, languages=None, **options):
        translator = Translator.load("model", languages=languages, precision="fp32")
        return translator.translate_in_detail([line], max_length=1, **options)[0]

    nmt("import", marian, "-l", "ROMANCE-mul", "-o", "model")
    two = " ".join(ENGLISH[:2])
    german, french = (
        sum(translate(f"{tag} {line}", raw=True).score for line in ENGLISH[:2])
        for tag in (">>deu<<", ">>fra<<")
    )
    assert german != pytest.approx(french, abs=1e-3)
    assert translate(f">>deu<< {two}").score == pytest.approx(german, abs=1e-4)
    assert translate(two, "it-de").score == pytest.approx(german, abs=1e-4)
    assert translate(f">>fra<< {two}", "it-de").score == pytest.approx(french, abs=1e-4)
    assert ">>deu<<" in translate(two).warning
    assert ">>deu<<" not in translate(two, "it-de").warning


def test_the_model_s_own_target_gets_its_tag_under_any_code(nmt, marian):
    nmt("import", marian, "-l", "en-ger", "-o", "model")
    model = Model.load(Path("model"))
    assert model.languages == ("en", "ger")
    assert model.direction.prompt.before_source == (">>deu<<",)


def test_each_part_of_an_overlong_raw_line_has_the_line_s_tag(nmt, marian):
    nmt("import", marian, "-o", "model")
    model = Model.load(Path("model"))
    line = Segment(">>fra<< " + " ".join(ENGLISH))
    split = SentenceSplitter(model, Recaser(model.vocabulary, "en")).keep_whole(line, 0)
    assert len(split.sentences) > 1
    for sentence in split.sentences:
        pieces = model.vocabulary.pieces(sentence.model_input(sentence.pieces))
        assert (pieces[0], pieces.count(">>fra<<")) == (">>fra<<", 1)


@pytest.mark.parametrize("language", ["nl", "gem"])
def test_a_model_whose_two_languages_are_alike_opens(nmt, marian, language):
    settings = Path(shutil.copytree(marian, "theirs"), "tokenizer_config.json")
    settings.write_text(json.dumps({"source_lang": language, "target_lang": language}))
    nmt("import", "theirs", "-o", "model")
    translator = Translator.load("model", precision="fp32")
    assert translator.languages == (language, language)
    assert translator.directions == [(language, "de"), (language, "fr"), (language, language)]


@torch.no_grad()
def test_the_pad_piece_takes_no_probability(nmt, marian):
    theirs = transformers.MarianMTModel.from_pretrained(marian).eval()
    theirs.final_logits_bias[0, -1] = 8  # so that it would take nearly all
    shutil.copytree(marian, "theirs")
    theirs.save_pretrained("theirs")
    tokenizer = transformers.MarianTokenizer.from_pretrained(marian)
    pair = tokenizer(f">>deu<< {ENGLISH[0]}", text_target=GERMAN[0], return_tensors="pt")
    log_probs = theirs(**pair).logits[..., :-1].log_softmax(-1)
    expected = log_probs.gather(2, pair.labels[..., None]).sum().item()

    nmt("import", "theirs", "-o", "model")
    for model in ("model", as_version_1(Path("model"), pad_bias=8)):
        [found] = Translator.load(model, precision="fp32").rescore(ENGLISH[:1], GERMAN[:1])
        assert found.log_prob == pytest.approx(expected, abs=1e-3)
    assert Translator.load("old").directions == [("en", "de"), ("en", "fr")]


def as_version_1(folder, pad_bias):
    """The folder as the first release would have imported it."""
    old = Path(shutil.copytree(folder, "old"))
    weights = load_file(folder / "model.safetensors")
    weights["embedding.output_bias"][PAD] = pad_bias
    save_file(weights, old / "model.safetensors")
    new, header = (
        json.loads((each / "config.json").read_text()) for each in (old, STORED / "model")
    )
    header["model"] = {key: new["model"][key] for key in header["model"]}
    header["vocabulary_sha256"] = new["vocabulary_sha256"]
    header["weights_sha256"] = digest(old / "model.safetensors")
    (old / "config.json").write_text(json.dumps(header))
    return old


def test_a_stale_output_layer_and_three_letter_codes(nmt, marian):
    def change(file, **settings):
        path = Path("theirs", file)
        path.write_text(json.dumps(json.loads(path.read_text()) | settings))

    weights = load_file(path := Path(shutil.copytree(marian, "theirs"), "model.safetensors"))
    save_file(weights | {"lm_head.weight": weights["model.shared.weight"] + 1}, "stale")
    Path("stale").replace(path)
    change("tokenizer_config.json", source_lang="eng", target_lang="deu")
    assert re.search("(?s)ties them.*translates en-de", nmt("import", "theirs", "-o", "a").err)
    nmt("import", marian, "-o", "b")
    assert Path("a/model.safetensors").read_bytes() == Path("b/model.safetensors").read_bytes()
    change("config.json", tie_word_embeddings=False)
    assert "needs them tied" in nmt("import", "theirs", "-o", "c", status=1).err


@pytest.mark.parametrize("is_old", [False, True])
def test_a_hub_name_is_fetched_file_by_file(nmt, marian, monkeypatch, is_old):
    fetched, folder = [], Path(shutil.copytree(marian, "hub"))
    torch.save(load_file(marian / "model.safetensors"), folder / "pytorch_model.bin")
    if is_old:
        (folder / "model.safetensors").unlink()

    def download(name, file):
        if not (folder / file).exists():
            raise pytest.importorskip("huggingface_hub.errors").EntryNotFoundError(file)
        fetched.append(file)
        return folder / file

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    nmt("import", "someone/opus-mt-en-de", "-o", "model")
    assert ("model.safetensors" in fetched, "pytorch_model.bin" in fetched) == (not is_old, is_old)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "bert"}, "the architecture 'bert'"),
        ({"share_encoder_decoder_embeddings": False}, "one vocabulary"),
        ({"encoder_layers": 3}, "model.safetensors"),
        ({"d_model": 64}, "model.safetensors"),
    ],
)
def test_other_models_are_refused(nmt, marian, change, message):
    config = Path(shutil.copytree(marian, "theirs"), "config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert message in nmt("import", "theirs", "-o", "model", status=1).err
    assert not Path("model").exists()
