import pytest

from nmt_cli.callbacks import SILENT
from nmt_cli.errors import NmtError
from nmt_cli.server.routing import Router, load_translators
from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Direction, Directions, Prompt
from tests.server.running import serving
from tests.server.test_server import request
from tests.support import CPU

TEXT = "The dog sees a ball. The cat sees a dog."


def with_directions(model, **prompts):
    """Ordinary words serve as prompts: the model translates them too, which shows them."""
    directions = []
    for name, word in prompts.items():
        pieces = model.vocabulary.pieces(model.vocabulary.encode([word])[0])
        directions.append(Direction(Languages(*name.split("_", 1)), Prompt(forced=tuple(pieces))))
    return model.with_record(directions=Directions.of(directions))


def translator_of(model):
    return Translator([model.towards(next(iter(model.record.directions)))], CPU, "fp32")


def test_all_directions_of_a_model_are_served_with_their_prompts(trained, tmp_path):
    model = with_directions(trained, en_de="", en_fr="Der", nl_fr="Der Hund")
    model.save(tmp_path)
    answers = set()
    with serving(load_translators([tmp_path], "cpu", "fp32", SILENT)) as port:
        listed = request(port, None, path="/languages", method="GET")[1]
        assert {each["code"]: each["targets"] for each in listed} == {
            "en": ["de", "fr"],
            "de": [],
            "fr": [],
            "nl": ["fr"],
        }
        for source, target in (("auto", "de"), ("eng", "fra_Latn"), ("nl", "fr")):
            chosen = Languages("en" if source == "auto" else source, target)
            [expected] = Translator([model.towards(chosen)], CPU, "fp32").translate([TEXT])
            found = request(port, {"q": TEXT, "source": source, "target": target})
            assert found[1]["translatedText"] == expected
            answers.add(expected)
        texts = [TEXT, "De hond ziet een bal, en de kat koopt een schilderij."]
        _, answer = request(port, {"q": texts, "source": "auto", "target": "fr"})
        for number, source in enumerate(["en", "nl"]):
            _, told = request(port, {"q": texts[number], "source": source, "target": "fr"})
            assert answer["translatedText"][number] == told["translatedText"]
            assert answer["detectedLanguage"][number]["language"] == source
            assert answer["detectedLanguage"][number]["confidence"] > 0
    assert len(answers) == 3
    with pytest.raises(NmtError, match="second model for en-de, en-fr, nl-fr"):
        load_translators([tmp_path, tmp_path], "cpu", "fp32", SILENT)


def test_a_model_of_one_direction_wins_it_and_a_region_picks_among_models(trained):
    general = translator_of(with_directions(trained, en_de="", en_fr="Der"))
    german, brazil, portugal, chinese = (
        translator_of(with_directions(trained, **{name: ""}))
        for name in ("en_de", "en_pt_BR", "en_pt_PT", "en_zh")
    )
    router = Router([general, german, brazil, portugal, chinese])
    assert router.translator_for("en", "de") is german
    assert router.translator_for("en", "pt-pt") is portugal
    assert router.translator_for("en", "zh-Hant") is chinese
    assert router.translator_for("en", "fr") is router.translator_for("eng", "fra")
    with pytest.raises(NmtError, match="Several directions fit"):
        router.translator_for("en", "pt")


def test_a_model_for_a_group_takes_the_sources_that_no_other_has(trained):
    group, french = (
        translator_of(with_directions(trained, **{name: ""})) for name in ("mul_en", "fr_en")
    )
    router = Router([group, french])
    router.options[group.languages] = {"glossary": {"a": "b"}}
    assert router.translator_for("fra", "en") is french
    assert router.translator_for("mul", "en") is group
    dutch = router.translator_for("nl", "en")
    assert dutch.languages == ("nl", "en")
    assert router.options_for(dutch.languages)["glossary"] == {"a": "b"}
    for source, target in (("nl", "de"), ("en", "en")):
        with pytest.raises(NmtError, match="No model translates"):
            router.translator_for(source, target)
