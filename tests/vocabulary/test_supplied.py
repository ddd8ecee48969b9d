import json
from pathlib import Path

import pytest
import sentencepiece

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import find_model
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import write_lines
from nmt_cli.text.placeholder_tokens import CLOSING_TOKENS, LONE_TOKENS, OPENING_TOKENS
from nmt_cli.vocabulary.supplied import read_sentencepiece_file
from tests.support import assert_identical, last_weights, quick_command
from tests.translation.samples import assert_has_just_these_spans

PAIRS = generate_pairs(40, seed=3)
TRAININGS = {
    "the defaults": {},
    "fairseq's": {"model_type": "bpe", "bos_id": 0, "pad_id": 1, "eos_id": 2, "unk_id": 3},
    "Marian's": {"bos_id": -1, "eos_id": 0, "unk_id": 1, "unk_piece": "[UNK]"},
    "no ends": {"bos_id": -1, "eos_id": -1, "normalization_rule_name": "nmt_nfkc_cf"},
    "bytes": {"model_type": "bpe", "byte_fallback": True, "vocab_size": 400},
    "symbols": {"user_defined_symbols": ["<sep>", "<pad>"], "control_symbols": ["<mask>"]},
    "characters": {"model_type": "char"},
}


def own_model(folder, **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(side for pair in PAIRS for side in pair),
        model_prefix=str(folder / "own"),
        **{"vocab_size": 120, "hard_vocab_limit": False, "num_threads": 1, "minloglevel": 2}
        | options,
    )
    return folder / "own.model", sentencepiece.SentencePieceProcessor(str(folder / "own.model"))


@pytest.mark.parametrize("training", TRAININGS)
def test_pieces_and_ids_are_sentencepiece_s_own(tmp_path, training):
    file, theirs = own_model(tmp_path, **TRAININGS[training])
    ours, texts = read_sentencepiece_file(file), [*PAIRS[0], "ﬁnds Ｔhe dog<sep>a 日本 ball <mask>"]
    assert ours.names[: len(theirs)] == theirs.id_to_piece(list(range(len(theirs))))
    assert ours.encode(texts) == theirs.encode(texts)
    assert ours.decode(theirs.encode(texts[1])) == theirs.decode(theirs.encode(texts[1]))
    special = ours.special
    for own, used in (
        (theirs.pad_id(), special.pad),
        (theirs.bos_id(), special.start),
        (theirs.eos_id(), special.end),
    ):
        assert own in (used, -1)
    assert set(filter(theirs.is_control, range(len(theirs)))) <= {*ours.banned, special.end}

    marked = f"{OPENING_TOKENS[0]} die{CLOSING_TOKENS[0]} ein {LONE_TOKENS[1]}."
    [ids] = ours.encode_as_is([marked])
    assert sum(piece in ours.placeholder_tokens for piece in ids) == 3
    assert ours.decode_as_is(ids) == marked


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add_dummy_prefix": False}, "without add_dummy_prefix=false"),
        ({"treat_whitespace_as_suffix": True}, "treat_whitespace_as_suffix"),
        ({"split_by_whitespace": False, "model_type": "bpe", "vocab_size": 400}, "span two words"),
    ],
)
def test_a_model_whose_words_do_not_stand_apart_is_refused(tmp_path, options, message):
    with pytest.raises(NmtError, match=message):
        read_sentencepiece_file(own_model(tmp_path, **options)[0])


def test_other_files_are_refused(tmp_path):
    own_model(tmp_path)
    (tmp_path / "empty.model").touch()
    for name in ("own.vocab", "empty.model"):
        with pytest.raises(NmtError, match="not a SentencePiece model"):
            read_sentencepiece_file(tmp_path / name)


def write_corpus(pairs):
    for language, side in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        write_lines(Path(f"train.{language}"), side)
    return ["preprocess", "-l", "en-de", "--train=train", "--valid=valid", "--threads=1"]


@pytest.fixture
def valid(nmt):
    write_lines(Path("valid.en"), ["A cat."])
    write_lines(Path("valid.de"), ["Eine Katze."])


def test_a_model_is_trained_resumed_and_exported_with_it(nmt, valid, tmp_path):
    file, theirs = own_model(tmp_path)
    pairs = [("The dog sees Ж.", "Der Hund sieht Ж."), *dict.fromkeys(PAIRS)]
    told = nmt(*write_corpus(pairs), "--vocab-from", file, "-o", "data").err
    assert "Ж" in told
    assert "--from" not in told
    expected = [piece for pair in pairs for side in pair for piece in (*theirs.encode(side), 2)]
    assert Dataset(Path("data")).train.ids[: len(expected)].tolist() == expected

    for run, steps in (("whole", 2), ("resumed", 1), ("resumed", 2)):
        nmt(*quick_command("data", run, {"train.steps": steps}))
    assert_identical(last_weights(Path("resumed")), last_weights(Path("whole")))
    Path("a.en").write_text("The <b>dog</b> sees {name}.\n")
    assert_has_just_these_spans(
        nmt("translate", "whole", "-i", "a.en").out, ("<b>", "</b>", "{name}")
    )
    nmt("export", "whole", "--to=transformers", "-o", "exported")
    assert Path("exported/source.spm").read_bytes() == file.read_bytes()
    vocabulary = Model.load(find_model(Path("whole"))).vocabulary
    assert json.loads(Path("exported/vocab.json").read_text()) == vocabulary.ids


def test_fine_tuning_asks_for_a_model_before_it_reads_a_corpus(nmt, data):
    for path in (data, "nothing"):
        told = nmt("run", "-l", "en-de", "--train", "unread", "--from", path, "-o", "out", status=1)
        assert "Name a model folder" in told.err


def test_prepared_data_lends_its_vocabulary_and_so_does_the_file_in_it(nmt, valid, data):
    for output, origin in (("a", data), ("b", data / "sentencepiece.model")):
        told = nmt(*write_corpus(PAIRS), "--vocab-from", origin, "-o", output).err
        assert Dataset(Path(output)).vocabulary.files == Dataset(data).vocabulary.files
        assert "--from" not in told
