import pytest

from nmt_cli.errors import NmtError
from nmt_cli.text.languages import parse_directions
from nmt_cli.vocabulary.directions import Directions


def prompts(directions):
    return {
        str(each): " ".join(directions.choose(each).prompt.before_source) for each in directions
    }


def model(languages):
    return Directions.for_training(parse_directions(languages))


def test_tuning_keeps_the_old_directions_and_reuses_their_tags():
    tuned = model("en-de,en-fr").tuned_for(parse_directions("eng-deu,cs-de,de-cs"))
    assert prompts(tuned) == {
        "en-de": ">>de<<",
        "en-fr": ">>fr<<",
        "cs-de": ">>de<<",
        "de-cs": ">>cs<<",
    }
    assert tuned.implied() is None


def test_a_model_without_tags_keeps_only_what_is_trained():
    tuned = model("en-pt").tuned_for(parse_directions("en-fr,en-pt_BR,en-pt_PT"))
    assert prompts(tuned) == {"en-fr": ">>fr<<", "en-pt_BR": "", "en-pt_PT": ">>pt_PT<<"}


def test_two_directions_that_a_model_cannot_tell_apart_are_refused():
    with pytest.raises(NmtError, match="en-pt_BR and en-pt_PT are both en-pt"):
        model("en-de,en-pt").tuned_for(parse_directions("en-pt_BR,en-pt_PT"))
