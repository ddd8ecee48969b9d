import pytest

from nmt_cli.text.languages import Languages


@pytest.mark.parametrize("pair", [("en", "de"), ("en", "zh-CN"), ("pt-BR", "en"), ("EN", "DE")])
def test_language_pairs(pair):
    assert Languages.parse("-".join(pair)) == pair
