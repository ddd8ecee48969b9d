"""Real weights from the hub, against Transformers. `make test-published` runs these."""

from functools import cache

import pytest

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.convert.hub import HubError
from nmt_cli.convert.importing import import_model
from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from tests.convert.reference import assert_same_model

pytestmark = pytest.mark.downloads

T5 = "google-t5/t5-small"
PROMPT = "translate English to German: "
LINES = [
    "Inflation fell to 2.4% in March.",
    # Long enough for relative positions to share their buckets.
    "The committee, which had met four times since the spring without reaching any agreement, "
    "decided on Tuesday evening that the old bridge across the river would be closed to lorries "
    "until the engineers had finished their report.",
    "“Größe” and «déjà vu» aren’t English; neither is țară – or ﬁve ½ ².",
    "Москва and Αθήνα are capitals, as are 東京, 서울, القاهرة and दिल्ली.",
    "Press <b>Save</b> to keep {count} files in C:\\Temp 🙂",
]


@pytest.fixture(scope="module")
def fetched(tmp_path_factory):
    """For a model's name, the folder that it was imported into."""

    @cache
    def fetch(name):
        folder = tmp_path_factory.mktemp("published") / "model"
        try:
            import_model(name, folder)
        except HubError as error:
            pytest.skip(str(error))
        return folder

    return fetch


@pytest.mark.parametrize("name", [T5, "google/flan-t5-small"])
def test_ids_logits_and_greedy_output_equal_those_of_transformers(fetched, name):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    ours = Model.load(fetched(name)).towards(Languages("en", "de"))
    assert ours.record.licence == "apache-2.0"
    sources = AutoTokenizer.from_pretrained(name)([PROMPT + line for line in LINES]).input_ids
    theirs = AutoModelForSeq2SeqLM.from_pretrained(name).eval()
    assert_same_model(ours, theirs, LINES, sources, their_forced=[], length=40)


def test_each_sentence_is_translated_into_the_chosen_language(fetched):
    line = "The house is small. <b>The water</b> is cold."
    for languages, words in (("en-de", ["Haus", "Wasser</b>"]), ("eng-fra", ["maison", "eau</b>"])):
        [found] = Translator.load(fetched(T5), languages=languages).translate([line])
        assert [word for word in words if word not in found] == [], found
