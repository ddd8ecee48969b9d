import subprocess
import sys

import pytest

from nmt_cli.text.language_codes import closest_code, usual_codes


def test_usual_codes_are_short_but_stay_apart():
    published = ["deu_Latn", "zho_Hans", "zho_Hant", "pes_Arab", "prs_Arab", "aka_Latn", "twi_Latn"]
    assert usual_codes(published) == ["de", "zh", "zh-Hant", "fa", "fa-AF", "aka_Latn", "twi_Latn"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("DE", "de"),
        ("ger", "de"),
        ("de-AT", "de"),
        ("zh_CN", "zh"),
        ("zh-HK", "zh-Hant"),
        ("pt", "pt-BR"),
        ("por_PT", "pt-PT"),
        ("srp_Cyrl", "sr"),
        ("sr-Latn", None),
        ("nl", None),
    ],
)
def test_the_closest_code(typed, found):
    assert closest_code(typed, ["de", "zh-Hant", "zh", "pt-PT", "pt-BR", "sr"]) == found


def test_a_region_that_implies_another_script_does_not_match():
    assert closest_code("zh_TW", ["zh", "zh_CN"]) is None
    assert closest_code("zh_CN", ["zh_TW"]) is None
    assert closest_code("en-US", ["en_XX"]) == "en_XX"
    assert closest_code("qaa-CR", ["qaa_Latn"]) == "qaa_Latn"


def test_a_machine_without_babel_still_tells_codes_apart():
    program = (
        "import sys; sys.modules['babel'] = None\n"
        "from nmt_cli.text.language_codes import closest_code\n"
        "print(closest_code('de-AT', ['fr', 'de']), closest_code('de', ['fr']))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "de None\n"
