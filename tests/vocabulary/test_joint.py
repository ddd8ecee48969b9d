import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.errors import NmtError
from nmt_cli.text.lines import normalize
from nmt_cli.vocabulary.joint import learn_vocabulary


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("▁ <s>/⁇\ufffd\x1f")))
def test_any_text_round_trips_through_the_vocabulary(trained, text):
    [pieces] = trained.vocabulary.encode([text])
    assert trained.vocabulary.decode(pieces) == normalize(text)
    assert not set(pieces) & set(trained.vocabulary.banned)


def test_too_small_a_vocabulary_names_the_minimum():
    with pytest.raises(NmtError, match="--vocab-size 264 "):
        learn_vocabulary(["abc cab"], 100, threads=1)
    assert len(learn_vocabulary(["abc cab"], 264, threads=1)) == 264


def test_a_vocabularys_digest_depends_on_its_pieces_alone():
    one, two = (learn_vocabulary(["abc cab"], 270, threads) for threads in (1, 2))
    assert one.digest == two.digest != learn_vocabulary(["abc bac"], 270, 1).digest


def test_a_tag_is_a_new_piece_that_no_text_is_cut_into_or_made_of(trained):
    old, text = trained.vocabulary, ">>de<< The dog."
    new = old.with_tags([">>de<<", ">>zh_TW<<"])
    assert new.names == [*old.names, ">>de<<", ">>zh_TW<<"]
    assert set(new.banned) - set(old.banned) == {len(old), len(old) + 1}
    assert new.encode([text]) == old.encode([text])
    assert new.decode([len(old), *new.encode([text])[0]]) == text
