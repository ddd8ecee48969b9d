import json
from pathlib import Path

import pytest

from nmt_cli.config import DecodeConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.languages import Languages
from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.directions import Directions
from tests.convert.published_models import ENGLISH, SAVERS
from tests.convert.reference import greedy
from tests.support import best_pieces, saved_random_model

ctranslate2 = pytest.importorskip("ctranslate2")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"norm": "pre", "decoder_layers": 1},
        {"activation": "gelu", "positions": "learned"},
        {"activation": "swish", "biases": "all"},
    ],
    ids=str,
)
def test_greedy_output_and_its_probability_equal_ours(nmt, trained, settings):
    model, vocabulary = saved_random_model(trained, **settings), trained.vocabulary
    nmt("export", "model", "--to", "ctranslate2", "-o", "exported")
    sources = vocabulary.encode([english for english, _ in generate_pairs(8)])
    config = DecodeConfig(beam_size=1, alpha=0, min_length=0, max_length=12)
    ours = best_pieces(model, sources, config)
    peer, pieces = (
        ctranslate2.Translator("exported", compute_type="float32"),
        list(map(vocabulary.pieces, sources)),
    )
    banned = [[piece] for piece in vocabulary.pieces(vocabulary.banned)]
    theirs = peer.translate_batch(
        pieces,
        beam_size=1,
        min_decoding_length=0,
        max_decoding_length=12,
        suppress_sequences=banned,
    )
    outputs = [vocabulary.pieces(hypothesis.pieces) for hypothesis in ours]
    assert [result.hypotheses[0] for result in theirs] == outputs
    scores = [sum(result.log_probs) for result in peer.score_batch(pieces, outputs)]
    assert scores == pytest.approx([hypothesis.score for hypothesis in ours], abs=1e-3)


def test_unequal_key_and_value_sizes_are_refused(nmt, trained):
    saved_random_model(trained, d_k=4)
    assert "d_k = d_v" in nmt("export", "model", "--to", "ctranslate2", "-o", "out", status=1).err
    assert not Path("out").exists()


@pytest.mark.parametrize("family", SAVERS)
def test_each_published_family_is_exported_with_its_prompts(nmt, imported, family):
    model = imported(family).model.towards(Languages("en", "fr"))
    vocabulary, prompt, lines = model.vocabulary, model.direction.prompt, ENGLISH[:5]
    told = nmt("export", imported(family).ours, "--to=ctranslate2", "-l", "en-fr", "-o", "out").err
    assert prompt.before_source[-1] in told
    stored = json.loads(Path("out/directions.json").read_text())
    assert from_json(Directions, stored, "").choose() == model.direction

    peer, ours = ctranslate2.Translator("out", compute_type="float32"), greedy(model, lines, 8)
    sources = [[*prompt.before_source, *vocabulary.pieces(ids)] for ids in vocabulary.encode(lines)]
    outputs = [[*prompt.forced, *vocabulary.pieces(hypothesis.pieces)] for hypothesis in ours]
    forced = len(prompt.forced)
    scores = [sum(result.log_probs[forced:]) for result in peer.score_batch(sources, outputs)]
    assert scores == pytest.approx([hypothesis.score for hypothesis in ours], abs=2e-3)
    theirs = peer.translate_batch(
        sources,
        target_prefix=[list(prompt.forced)] * len(lines),
        beam_size=1,
        min_decoding_length=0,
        max_decoding_length=8 + forced,
        suppress_sequences=json.loads(Path("out/suppress_sequences.json").read_text()),
    )
    assert [result.hypotheses[0] for result in theirs] == outputs
