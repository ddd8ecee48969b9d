from dataclasses import replace

import pytest
import torch

from nmt_cli.checkpoint.averaging import average
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.screen import SCREEN_FILE, write_screen
from nmt_cli.config import ModelConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.screening import adding
from nmt_cli.decoding.screening.adding import add_screen
from nmt_cli.errors import DamagedError
from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.translation.screen import Screen
from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Direction, DirectionGroup, Directions, Prompt
from tests.support import STORED, Notes

pytestmark = pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")

GERMAN, FRENCH = Languages("en", "de"), Languages("en", "fr")
LINES = [source for source, _ in generate_pairs(20, seed=5)]


@pytest.fixture
def folder(trained, tmp_path, monkeypatch):
    """A model with two directions, which gets a screen although it is far too small to gain."""
    monkeypatch.setattr(adding, "_is_worth_a_screen", lambda config, pieces: True)
    monkeypatch.setattr(adding, "_WIDTH_PER_RANK", 2)
    french = Direction(FRENCH, Prompt(forced=(trained.vocabulary.names[-1],)))
    (tmp_path / "model").mkdir()
    directions = Directions.of([Direction(GERMAN), french])
    trained.with_record(directions=directions).save(tmp_path / "model")
    return tmp_path / "model"


def scores(folder, languages=GERMAN, precision="int8", **options):
    translator = Translator.load(folder, languages=languages, device="cpu", precision=precision)
    return [each.score for each in translator.translate_in_detail(LINES, raw=True, **options)]


def useless_screen(folder):
    pieces, seeded = len(Model.load(folder).vocabulary), torch.Generator().manual_seed(0)
    up, bias = torch.zeros(pieces, 4, dtype=torch.int8), torch.randn(pieces, generator=seeded)
    return Screen(torch.zeros(4, 32), torch.zeros(4), up, torch.ones(pieces), bias)


def test_a_screen_that_passes_keeps_the_scores(folder):
    exact = scores(folder)
    add_screen(folder, {GERMAN: LINES})
    assert Model.load(folder).screen.directions == (GERMAN, FRENCH)
    screened = scores(folder)
    assert screened != exact
    assert screened == pytest.approx(exact, abs=0.2)  # A line has about a dozen pieces.


def test_a_screen_that_fails_is_not_stored(folder, monkeypatch):
    monkeypatch.setattr(adding, "fit_screen", lambda *_: useless_screen(folder))
    add_screen(folder)
    assert Model.load(folder).screen is None
    assert not (folder / SCREEN_FILE).exists()


def test_none_is_fitted_where_a_typed_tag_could_reach_an_unchecked_direction(folder, monkeypatch):
    vocabulary, notes = Model.load(folder).vocabulary, Notes()
    vocabulary.typed_tags = frozenset([len(vocabulary) - 1])
    monkeypatch.setattr(adding, "read_vocabulary", lambda *_: vocabulary)
    monkeypatch.setattr(adding, "_MOST_DIRECTIONS", 1)
    add_screen(folder, {GERMAN: LINES}, notes)
    assert Model.load(folder).screen is None
    assert not notes.text


def test_only_the_int8_search_of_a_checked_direction_uses_it(folder):
    def exact_results():
        translator = Translator.load(folder, languages=GERMAN, device="cpu")
        return [
            scores(folder, FRENCH),
            scores(folder, precision="fp32"),
            scores(folder, sample=True),
            scores([folder, folder]),
            translator.rescore(LINES, LINES),
        ]

    before, searched = exact_results(), scores(folder)
    write_screen(folder, useless_screen(folder), [GERMAN])
    assert exact_results() == before
    assert scores(folder) != pytest.approx(searched, abs=0.5)


def test_other_weights_do_not_inherit_it(folder, tmp_path):
    write_screen(folder, useless_screen(folder), [GERMAN])
    assert average([folder, folder]).screen is None
    Model.load(folder).save(tmp_path)
    assert Model.load(tmp_path).screen is None


def test_a_damaged_screen_is_refused(folder):
    screen = useless_screen(folder)
    write_screen(folder, screen._replace(up=screen.up[1:]), [GERMAN])
    with pytest.raises(DamagedError, match="does not fit"):
        Model.load(folder)
    write_screen(folder, screen, [GERMAN])
    (folder / SCREEN_FILE).write_bytes((folder / SCREEN_FILE).read_bytes()[:-1] + b"\x01")
    with pytest.raises(DamagedError, match="has changed"):
        Model.load(folder)


def test_a_command_that_makes_a_model_adds_it(folder, nmt):
    nmt("average-checkpoints", STORED / "model", "-o", "averaged")
    assert Model.load(folder.parent / "averaged").screen.directions == (GERMAN,)


def test_only_a_large_output_layer_is_worth_one():
    tiny, base = ModelConfig(d_model=128, d_ff=256, heads=4), ModelConfig()
    assert adding._is_worth_a_screen(base, 32_000)
    assert not adding._is_worth_a_screen(tiny, 10_000)
    assert not adding._is_worth_a_screen(replace(base, decoder_layers=24), 32_000)


def test_of_many_directions_only_the_default_or_the_trained_ones_are_checked():
    prompts = dict.fromkeys(["en", "de", "fr", "es"], Prompt())
    many = Directions((DirectionGroup(prompts, prompts),))
    assert adding._directions_to_check(many, {}) == []
    assert adding._directions_to_check(replace(many, default=FRENCH), {}) == [FRENCH]
    assert adding._directions_to_check(many, {GERMAN: LINES}) == [GERMAN]
