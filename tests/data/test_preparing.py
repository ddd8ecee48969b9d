import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from nmt_cli.data.cleaning import REASONS
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import DamagedError
from nmt_cli.text.lines import write_lines
from tests.support import EOS, PAD, STORED

PAIRS = [
    ("A cat naps.", "Eine Katze döst."),
    ("We bake.", "Wir backen."),
    ("It snows.", "Es schneit."),
]


def save(prefix, pairs):
    for language, side in zip(("en", "de"), zip(*pairs, strict=True), strict=True):
        write_lines(Path(f"{prefix}.{language}"), side)


def training_pairs(folder):
    dataset = Dataset(Path(folder))
    sides = dataset.train.padded(np.arange(len(dataset.train)))
    assert all(row[row != PAD][-1] == EOS for side in sides for row in side)
    return [
        tuple(dataset.vocabulary.decode(row.tolist()) for row in pair)
        for pair in zip(*sides, strict=True)
    ]


@pytest.fixture
def preprocess(nmt):
    def run(*more, status=0):
        return nmt(
            "preprocess",
            "-l",
            "en-de",
            "--train",
            "a",
            "-o",
            "data",
            "--json",
            *more,
            status=status,
        )

    return run


def test_every_pair_is_kept_or_accounted_for(preprocess):
    save(
        "a",
        [
            *PAIRS,
            ("", "Leer."),
            PAIRS[0],
            ("Hello.", "Hallo!"),
            ("x " * 300, "y " * 300),
            ("Yes.", "Nein, " * 20),
            ("We bake.", "Backen wir."),
        ],
    )
    save("v", [("Hello.", "Hallo.")])
    summary = json.loads(preprocess("--valid", "v").out)
    assert (summary["read"], summary["kept"]) == (9, 4)
    assert summary["dropped"] == dict.fromkeys(REASONS, 1)
    assert training_pairs("data") == [*PAIRS, ("We bake.", "Backen wir.")]
    dropped = map(json.loads, Path("data/dropped.jsonl").read_text().splitlines())
    reasons = {pair["line"]: pair["reason"] for pair in dropped}
    assert reasons == {4: "empty", 5: "duplicates", 6: "overlap", 7: "too_long", 8: "length_ratio"}
    keep = [f"--keep={reason}" for reason in reasons.values()]
    assert json.loads(preprocess("--valid", "v", "--force", *keep).out)["kept"] == 9


def test_the_held_out_set_shares_no_source_with_training(preprocess):
    pairs = [(en, de + ending) for en, de in generate_pairs(100) for ending in ("", " Ja.")]
    save("a", pairs)
    assert json.loads(preprocess().out)["kept"] == 200
    training, held_out = training_pairs("data"), Dataset(Path("data")).text("valid")
    assert len(held_out[0]) == 10
    assert not set(held_out[0]) & {source for source, _ in training}
    assert sorted([*training, *zip(*held_out, strict=True)]) == sorted(pairs)


def test_a_file_saved_on_windows_gives_the_same_data(preprocess):
    save("a", PAIRS)
    assert "vocabulary shrank" in preprocess().err
    clean = Dataset(Path("data")).digests
    text = Path("a.de").read_text().replace(" ", "\x0c").replace("\n", "\r\n") + "\r\n"
    Path("a.de").write_bytes(text.encode("cp1252"))
    assert "a.de, line 1" in preprocess("--force", status=1).err
    preprocess("--force", "--encoding", "cp1252")
    assert Dataset(Path("data")).digests == clean


def test_unequal_sides_are_refused_and_nothing_is_written(preprocess):
    save("a", PAIRS)
    write_lines(Path("a.de"), ["Eins."])
    assert "a.en has 3 lines but a.de has 1." in preprocess(status=1).err
    assert sorted(path.name for path in Path().iterdir()) == ["a.de", "a.en"]


def test_the_same_request_is_not_done_twice_and_another_is_refused(preprocess):
    save("a", PAIRS)
    preprocess()
    assert "already prepared" in preprocess().err
    save("a", PAIRS[::-1])
    assert "different --train" in preprocess(status=1).err


def test_sides_that_look_swapped_get_a_warning(nmt):
    save("a", PAIRS)
    assert (
        "a.de is read as en"
        in nmt("preprocess", "-l", "en-de", "--train", "a.de,a.en", "-o", "data").err
    )


def test_a_refused_run_leaves_the_folder_that_it_would_have_replaced(nmt):
    save("a", PAIRS)
    write_lines(Path("a.de"), ["Eins."])
    write_lines(Path("out/precious"), ["Work."])
    nmt("run", "-l", "en-de", "--train", "a", "-o", "out", "--force", status=1)
    assert [path.name for path in Path("out").iterdir()] == ["precious"]


def test_force_spares_the_model_whose_vocabulary_is_used(preprocess):
    save("a", PAIRS)
    shutil.copytree(STORED / "model", "data/model")
    refusal = preprocess("--vocab-from", "data/model", "--force", status=1)
    assert "would remove data/model" in refusal.err


def test_altered_data_is_noticed(preprocess):
    save("a", PAIRS)
    preprocess()
    Path("data/train.ids").write_bytes(Path("data/train.ids").read_bytes()[::-1])
    with pytest.raises(DamagedError, match=r"train\.ids"):
        len(Dataset(Path("data")).train)


def test_the_length_ratio_is_fair_to_chinese(nmt):
    pair = "I would rather stay at home than go out in this weather.\t这种天气我宁愿待在家里。"
    write_lines(Path("a.tsv"), [f"{n} {pair}" for n in range(4)])
    found = nmt("preprocess", "-l", "en-zh", "--train", "a.tsv", "-o", "data", "--json")
    assert json.loads(found.out)["kept"] == 4


def test_a_shift_is_found_and_a_sound_corpus_gets_no_warning(preprocess):
    english, german = zip(*generate_pairs(601), strict=True)
    save("a", list(zip(english, german, strict=True)))
    assert "Warning" not in preprocess().err
    save("a", list(zip(english[:-1], german[:300] + german[301:], strict=True)))
    warning = preprocess("--force").err
    assert "shifted from about line 301 on: each source fits the target 1 line earlier" in warning


def test_copies_get_a_warning(preprocess):
    save("a", [*((english, english) for english, _ in PAIRS), PAIRS[0]])
    assert "3 of 4 pairs have the same text on both sides" in preprocess().err


def test_the_minimum_that_a_small_vocabulary_is_told_suffices(preprocess):
    save("a", PAIRS)
    advice = preprocess("--vocab-size", 100, status=1).err
    minimum = int(advice.split("--vocab-size ")[1].split()[0])
    preprocess("--vocab-size", minimum - 1, status=1)
    assert json.loads(preprocess("--vocab-size", minimum).out)["vocab_size"] == minimum


@pytest.mark.parametrize("key", ["train", "read", "dropped"])
def test_a_count_of_the_wrong_type_is_named(tmp_path, key):
    folder = shutil.copytree(STORED / "data", tmp_path / "data")
    header = json.loads((folder / "data.json").read_text())
    header["summary"][key] = "many"
    (folder / "data.json").write_text(json.dumps(header))
    with pytest.raises(DamagedError, match=f"summary.{key} must be"):
        Dataset(folder)
