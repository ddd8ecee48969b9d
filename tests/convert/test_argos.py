import json
import re
import sys
import zipfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest
import sentencepiece

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Direction, Directions, Prompt
from tests.support import STORED

ctranslate2 = pytest.importorskip("ctranslate2")

ENGLISH = [english for english, _ in generate_pairs(6)]


def save(model):
    Path("model").mkdir()
    model.save(Path("model"))


def unpack(file):
    with zipfile.ZipFile(file) as package:
        package.extractall(Path(file).stem)
    [root] = Path(Path(file).stem).iterdir()
    return root


def as_argos_does(root, lines):
    """Nothing but the text's pieces goes in, and nothing is banned."""
    pieces = sentencepiece.SentencePieceProcessor(str(root / "sentencepiece.model"))
    # CTranslate2's products in int8 round differently from one processor to the next.
    engine = ctranslate2.Translator(str(root / "model"), compute_type="float32", intra_threads=1)
    found = engine.translate_batch(
        pieces.encode(lines, out_type=str), beam_size=1, replace_unknowns=True
    )
    return [pieces.decode_pieces(each.hypotheses[0]) for each in found]


def test_the_package_translates_as_we_do_and_never_writes_a_banned_piece(nmt, trained, translator):
    # This model would rather write a line break than a full stop.
    table, ids = trained.weights["embedding.weight"].clone(), trained.vocabulary.ids
    table[ids["<0x0A>"]] = 1.5 * table[ids["."]]
    eager = replace(trained, weights=trained.weights | {"embedding.weight": table})
    save(eager.with_record(directions=Directions.only(Languages("eng", "pt_BR"))))
    assert "fitted search" not in nmt("export", "model", "--to=argos", "-o", "a.argosmodel").err
    root = unpack("a.argosmodel")
    assert as_argos_does(root, ENGLISH) == translator.translate(ENGLISH, beam_size=1, raw=True)
    metadata = json.loads((root / "metadata.json").read_bytes().decode("ascii"))
    assert [metadata[key] for key in ("from_code", "from_name", "to_code")] == [
        "en",
        "English",
        "pb",
    ]


def test_each_direction_s_package_brings_its_own_tag(nmt, trained):
    tags = {"de": "▁The", "fr": "▁A"}  # Any piece can be a tag, and these two change the result.
    both = [Direction(Languages("en", code), Prompt((tag,))) for code, tag in tags.items()]
    save(trained.with_record(directions=Directions.of(both)))
    command = ["export", "model", "--to=argos", "-o"]
    assert "en-de, en-fr" in nmt(*command, "a.argosmodel", status=1).err
    found = []
    for code in tags:
        nmt(*command, f"{code}.argosmodel", "-l", f"en-{code}")
        found += as_argos_does(unpack(f"{code}.argosmodel"), ["dog sees a ball."])
    assert [text.split()[:2] for text in found] == [["Der", "Hund"], ["Ein", "Hund"]]


def test_the_user_is_told_that_a_fitted_search_stays_behind(nmt, trained):
    save(trained.with_record(decode=replace(trained.decode, length_ratio=1.2)))
    assert "fitted search" in nmt("export", "model", "--to=argos", "-o", "a.argosmodel").err


@pytest.mark.parametrize("prompt", [Prompt(("▁The", "▁A")), Prompt(("▁The",), ("▁A",))])
def test_a_model_that_needs_a_prompt_is_refused(nmt, trained, prompt):
    directions = Directions.of([Direction(Languages("en", code), prompt) for code in ("de", "fr")])
    save(trained.with_record(directions=directions))
    told = nmt("export", "model", "--to=argos", "-o", "a.argosmodel", status=1).err
    assert "needs a prompt before its source" in told
    assert [path.name for path in Path().iterdir()] == ["model"]


def test_the_output_needs_its_extension_and_replaces_a_file_only_with_force(nmt):
    command = ["export", STORED / "model", "--to=argos", "-o"]
    assert "-o a.argosmodel" in nmt(*command, "a.zip", status=1).err
    Path("a.argosmodel").write_text("mine")
    assert "--force" in nmt(*command, "a.argosmodel", status=1).err
    assert Path("a.argosmodel").read_text() == "mine"
    nmt(*command, "a.argosmodel", "--force")
    assert zipfile.is_zipfile("a.argosmodel")


def test_argos_translate_installs_and_runs_the_package(nmt, translator, monkeypatch, tmp_path):
    """`pip install --no-deps argostranslate` is enough, since its splitters are replaced."""
    pytest.importorskip("argostranslate")
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "ARGOS_PACKAGES_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for splitter in ("spacy", "spacy.cli", "stanza", "minisbd"):  # They would download models.
        monkeypatch.setitem(sys.modules, splitter, MagicMock())
    monkeypatch.setattr("argostranslate.networking.cache_spacy", MagicMock())
    from argostranslate import package, translate

    nmt("export", STORED / "model", "--to=argos", "-o", "a.argosmodel")
    package.install_from_path(Path("a.argosmodel"))
    theirs = translate.get_translation_from_codes("en", "de")
    theirs.underlying.sentencizer = SimpleNamespace(split_sentences=re.compile(r"\S[^.]*.").findall)
    paragraphs = [" ".join(ENGLISH[:2]), "", ENGLISH[2]]
    assert theirs.translate("\n".join(paragraphs)) == "\n".join(translator.translate(paragraphs))
