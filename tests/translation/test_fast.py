import pytest

from nmt_cli.errors import OptionError
from nmt_cli.server.routing import Router
from nmt_cli.translation.translator import Translator
from tests.support import CPU, STORED

# The model is unsure of such lines, so the search matters.
LINES = [" ".join(["ball", "sees", "The", "a"][: 1 + n % 4] * (1 + n // 4)) for n in range(16)]


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_fast_changes_the_search_but_not_an_n_best_list(trained, precision):
    translate = Translator([trained], CPU, precision).translate_in_detail
    search = {"raw": True, "min_length": 12}
    assert translate(LINES, fast=True, **search) != translate(LINES, **search)
    assert translate(LINES, fast=True, n_best=3, **search) == translate(LINES, n_best=3, **search)


def test_fast_keeps_a_translation_that_the_model_is_sure_of(nmt, tmp_path, translator):
    (tmp_path / "in.en").write_text("The dog sees a ball.\n")
    found = nmt("translate", STORED / "model", "-i", "in.en", "--fast").out
    assert found.splitlines() == translator.translate(["The dog sees a ball."])


def test_sampling_has_no_search_to_shorten(translator):
    with pytest.raises(OptionError, match="--fast"):
        translator.translate(LINES, sample=True, fast=True)


def test_a_fast_server_passes_it_on(translator):
    assert Router([translator], fast=True).options_for(translator.languages) == {"fast": True}
