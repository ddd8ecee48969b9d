import pytest

from nmt_cli.text.labels import best_sides
from nmt_cli.text.languages import Languages


@pytest.mark.parametrize(
    ("labels", "languages", "expected"),
    [
        ("Deutsch|English (UK)", "en-de", [(1, 0)]),
        ("eng_Latn|text_de|source", "en-de", [(0, 1)]),
        ("en|de-AT|German", "en-de", [(0, 2)]),
        ("en|de-AT|de-CH", "en-de", [(0, 1), (0, 2)]),
        ("en|pt-PT", "en-pt-BR", []),
        ("en|zh-Hant|zh-Hans", "en-zh_CN", [(0, 2)]),
        ("en|zh-TW", "en-zh-Hans", []),
        ("en-GB|en-US", "en-US-en-GB", [(1, 0)]),
        ("en|fr", "en-de", []),
    ],
)
def test_the_labels_that_best_name_the_sides(labels, languages, expected):
    assert best_sides(labels.split("|"), Languages.parse(languages)) == expected
