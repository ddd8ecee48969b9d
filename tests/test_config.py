import pytest

from nmt_cli.config import Recipe
from nmt_cli.errors import NmtError
from nmt_cli.training.recipe_files import built_in_recipes, parse_overrides, read_recipe


def recipe(name):
    return Recipe.from_settings(read_recipe(name))


@pytest.mark.parametrize(
    ("name", "shape", "dropout", "steps", "every", "averaged"),
    [
        ("base", (512, 2048, 8), 0.1, 100_000, 1500, 5),
        ("big", (1024, 4096, 16), 0.3, 300_000, 600, 20),
        ("big-en-fr", (1024, 4096, 16), 0.1, 300_000, 600, 20),
    ],
)
def test_the_papers_recipes(name, shape, dropout, steps, every, averaged):
    model, train, decode = vars(recipe(name)).values()
    assert (model.d_model, model.d_ff, model.heads) == shape
    assert (model.encoder_layers, model.decoder_layers, model.d_k, model.d_v) == (6, 6, 64, 64)
    assert (model.dropout, model.norm, model.activation) == (dropout, "post", "relu")
    assert (train.steps, train.checkpoint_every, train.average_last) == (steps, every, averaged)
    assert (train.optimizer, train.beta1, train.beta2, train.epsilon) == ("adam", 0.9, 0.98, 1e-9)
    assert (train.tokens_per_update, train.label_smoothing) == (25_000, 0.1)
    assert train.patience == train.clip_norm == train.weight_decay == 0
    assert (decode.beam_size, decode.alpha, decode.length_penalty) == (4, 0.6, "gnmt")


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_recipe_survives_being_stored(name):
    assert Recipe.from_settings(recipe(name).settings()) == recipe(name)


def test_a_file_saved_on_windows_extends_its_neighbour(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "big"\n[model]\nlayers = 2\n')
    (tmp_path / "b.toml").write_bytes(b'\xef\xbb\xbfextends = "a.toml"\r\n[model]\r\nheads = 4\r\n')
    model = recipe(str(tmp_path / "b.toml")).model
    assert (model.decoder_layers, model.d_model, model.d_k) == (2, 1024, 256)


def test_layers_overrides_both_depths_of_a_recipe():
    model = Recipe.from_settings(read_recipe("tiny") | parse_overrides(["model.layers=1"])).model
    assert (model.encoder_layers, model.decoder_layers) == (1, 1)


def test_a_circle_of_recipes_is_refused(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "a.toml"')
    with pytest.raises(NmtError, match="extends itself"):
        read_recipe(str(tmp_path / "a.toml"))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.layer=2", "Did you mean model.layers"),
        ("train.dropout=0", "Did you mean model.dropout"),
        ("model.layers", "KEY=VALUE"),
        ("model.layers=2.5", "whole number"),
        ("model.layers=true", "whole number"),
        ("train.minutes=inf", "must be a number"),
        ("model.dropout=nan", "must be a number"),
        ("model.norm=middle", "one of post, pre"),
        ("model.heads=7", "does not divide"),
        ("train.steps=0", "never end"),
    ],
)
def test_bad_settings_are_named(assignment, message):
    with pytest.raises(NmtError, match=message):
        Recipe.from_settings(parse_overrides([assignment]))
