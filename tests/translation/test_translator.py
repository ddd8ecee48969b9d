import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.translation.splitting import cut_at_positions_limit

ENGLISH, GERMAN = map(list, zip(*generate_pairs(150, seed=9), strict=True))


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), max_size=5), st.booleans())
def test_any_lines_give_as_many_lines(translator, texts, raw):
    lines = [text.replace("\n", " ") for text in texts]
    found = translator.translate(lines, max_length=4, raw=raw, align=True)
    assert len(found) == len(lines)
    assert all(len(text.splitlines()) <= 1 for text in found)


@pytest.mark.parametrize("line", ["the dog sees a ball " * 400, "x" * 3000])
def test_a_raw_line_is_cut_at_the_positions_limit_and_nothing_is_dropped(trained, line):
    [pieces] = trained.vocabulary.encode([line])
    parts = cut_at_positions_limit(pieces, trained.vocabulary, 1023)
    assert [piece for part in parts for piece in part] == pieces
    assert 1000 < max(map(len, parts)) <= 1023
