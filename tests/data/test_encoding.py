from itertools import chain, pairwise

from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.data.cleaning import TrainingPair
from nmt_cli.data.encoding import WordEncoder
from nmt_cli.text.lines import normalize
from tests.support import EOS


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("▁ dog")), min_size=2))
def test_encoding_word_by_word_equals_encoding_the_sentence(trained, texts):
    pairs = [TrainingPair(0, 0, *map(normalize, pair)) for pair in pairwise(texts)]
    found = WordEncoder(trained.vocabulary).encode(pairs)
    expected = [[*ids, EOS] for pair in pairs for ids in trained.vocabulary.encode(pair[2:])]
    assert found.ids.tolist() == list(chain.from_iterable(expected))
    assert found.lengths.ravel().tolist() == list(map(len, expected))
