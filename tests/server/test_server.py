"""A real server on loopback, with real clients."""

import http.client
import json
from contextlib import closing
from dataclasses import replace
from random import Random
from urllib.parse import urlencode

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.server.app import make_app
from nmt_cli.server.detection import detect
from nmt_cli.server.requests import MAX_BODY_BYTES
from nmt_cli.server.routing import Router
from nmt_cli.text.languages import Languages
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Directions
from tests.server.running import serving
from tests.support import CPU, STORED

DOG = "The dog sees a ball."
ASK = {"q": DOG, "source": "en", "target": "de"}


def request(port, body, kind="application/json", path="/translate", method="POST", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, content, {"Content-Type": kind, **headers})
        response = connection.getresponse()
        return response.status, json.loads(response.read())


@pytest.fixture(scope="module")
def port(trained, translator):
    short = replace(trained.decode, max_length=1)
    other = trained.with_record(directions=Directions.only(Languages("en", "nl")), decode=short)
    with serving([translator, Translator([other], CPU)]) as number:
        yield number


def test_libretranslate_s_client_works_unchanged(port, translator):
    client = LibreTranslateAPI(f"http://127.0.0.1:{port}")
    assert [client.translate(DOG, "en", "de")] == translator.translate([DOG])
    assert client.translate(DOG, "en", "nl") == "Der"
    assert client.languages()[0] == {"code": "en", "name": "English", "targets": ["de", "nl"]}


def test_json_and_forms_take_lists_paragraphs_and_alternatives(port, translator):
    texts = [f"<p>{DOG}</p>\n\n{DOG}", ""]
    expected = 200, {"translatedText": translator.translate(texts)}
    assert request(port, ASK | {"q": texts, "target": "de-DE"}) == expected
    form = urlencode(ASK | {"q": texts}, doseq=True)
    assert request(port, form, "application/x-www-form-urlencoded") == expected
    answer = request(port, ASK | {"alternatives": 2, "source": "auto"})[1]
    [best] = translator.translate_in_detail([DOG], n_best=3)
    assert [answer["translatedText"], *answer["alternatives"]] == [e.text for e in best.n_best]
    assert answer["detectedLanguage"]["language"] == "en"
    assert request(port, None, path="/health", method="GET") == (200, {"status": "ok"})


def test_a_form_as_curl_sends_it_is_utf_8(port):
    kind, form = "application/x-www-form-urlencoded", "source=en&target=de&q=5 € ½"
    assert request(port, form.encode(), kind) == (200, {"translatedText": "5 € ½"})
    assert request(port, form.encode("cp1252"), kind)[0] == 400


@pytest.mark.parametrize(
    ("body", "options", "status", "message"),
    [
        ({"source": "en", "target": "de"}, {}, 400, "missing q"),
        (ASK | {"target": "fr"}, {}, 400, "en-de, en-nl"),
        (ASK | {"q": [1]}, {}, 400, "not a string"),
        (ASK | {"q": "\ud800"}, {}, 400, "surrogate"),
        (ASK | {"alternatives": -1}, {}, 400, "alternatives"),
        ("[" * 100_000, {}, 400, "not a JSON object"),
        ("--", {"kind": "multipart/form-data"}, 400, "boundary"),
        (None, {"Content-Length": "99999999999"}, 413, "1,000,000 bytes"),
        ([b" " * MAX_BODY_BYTES, b" "], {}, 413, "1,000,000 bytes"),
        (None, {"method": "GET"}, 405, "Method"),
        (None, {"path": "/absent"}, 404, "Not Found"),
    ],
    ids=range(11),
)
def test_a_bad_request_gets_a_json_error(port, body, options, status, message):
    found, answer = request(port, body, **options)
    assert found == status
    assert message in answer["error"]


def test_alternatives_never_change_the_translation(port, translator):
    """On words in random order the model is unsure, and a wider beam finds other translations."""
    words = " ".join(english for english, _ in generate_pairs(30)).replace(".", "").split()
    random = Random(0)
    texts = [" ".join(random.choices(words, k=7)) for _ in range(30)]
    expected = translator.translate(texts)
    assert translator.translate(texts, n_best=10) != expected
    _, answer = request(port, ASK | {"q": texts, "alternatives": 9})
    assert answer["translatedText"] == expected
    for best, others in zip(expected, answer["alternatives"], strict=True):
        assert 0 < len(others) <= 9
        assert best not in others


def test_html_is_read_as_html_and_crlf_is_kept(port, translator):
    [german] = translator.translate([DOG])
    page = '<p title="{0}">{0}</p>\r\n<p translate="no">A cat.</p><script>a dog</script>'
    texts = [page.format(DOG), "", DOG.replace(" sees", "\nsees")]
    _, answer = request(port, ASK | {"q": texts, "format": "html"})
    *exact, wrapped = answer["translatedText"]
    assert exact == [page.format(german), ""]
    assert wrapped.split() == german.split()
    _, answer = request(port, ASK | {"q": f"{DOG}\r\n\r\n{DOG}\r\n"})
    assert answer == {"translatedText": f"{german}\r\n\r\n{german}\r\n"}


def test_html_that_cannot_be_parsed_is_still_translated(port, translator):
    cut_short = f'{DOG} <a href="https://example'
    [german, as_plain] = translator.translate([DOG, cut_short])
    _, answer = request(port, ASK | {"q": [cut_short, f"<p>{DOG}</p>"], "format": "html"})
    assert answer["translatedText"] == [as_plain, f"<p>{german}</p>"]
    assert "read as plain text" in answer["warnings"][0][0]
    assert answer["warnings"][1] == []
    assert request(port, ASK | {"q": cut_short, "format": "html"})[1]["translatedText"] == as_plain


def test_terms_are_escaped_in_all_that_a_request_for_html_gets(translator):
    router = Router([translator])
    router.options[translator.languages] = {"glossary": Glossary({"ball": "B&B"})}
    ask = ASK | {"q": [f"<p>{DOG}</p>", f'{DOG} <a href="'], "alternatives": 1}
    with serving(router) as port:
        for format, term in (("html", " B&amp;B"), ("text", " B&B")):
            _, answer = request(port, ask | {"format": format})
            for text in [*answer["translatedText"], *answer["alternatives"][0]]:
                assert term in text
            assert answer["alternatives"][0]


def test_a_client_may_offer_an_upgrade_to_http_2(port):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert request(port, ASK, **offer) == request(port, ASK)


@pytest.mark.parametrize("format", ["text", "html"])
def test_each_text_has_its_own_warnings(port, format):
    cut_short = ASK | {"target": "nl", "format": format}
    [warning] = request(port, cut_short)[1]["warnings"][:1]
    assert "length limit" in warning
    first, second = request(port, cut_short | {"q": ["", DOG]})[1]["warnings"]
    assert (first, second[0]) == ([], warning)


def test_detection_chooses_among_the_served_languages(port):
    client = LibreTranslateAPI(f"http://127.0.0.1:{port}")
    link = "https://example.org/this/is/where/the/weather/should/have/been"
    for text, language in (
        ("The weather is very nice today, is it not?", "en"),
        (f"Das Wetter ist schön. {link}", "de"),
        ("Het weer is vandaag heel mooi, nietwaar?", "nl"),
    ):
        [found] = client.detect(text)
        assert found["language"] == language
        assert 50 < found["confidence"] <= 100
    assert client.detect("Il fait très beau aujourd'hui, n'est-ce pas ?")[0]["confidence"] < 10
    assert client.detect("123") == [{"confidence": 0, "language": "en"}]


def test_a_text_that_is_plainly_in_another_language_gets_a_warning():
    text = "Il fait très beau aujourd'hui, et nous allons nous promener dans la forêt."
    assert "seems to be in French" in detect(text, ["en", "de"]).warnings[0]
    assert detect(text, ["eng_Latn", "fra_Latn"]).language == "fra_Latn"
    assert detect(text, ["eng_Latn", "fra_Latn"]).warnings == ()


def test_the_server_has_what_gnome_dialect_asks_for(translator):
    with serving([translator], "sesame") as port:
        _, spec = request(port, None, path="/spec", method="GET")
        _, settings = request(port, None, path="/frontend/settings", method="GET")
        answers = [
            request(port, {"q": "hello", "api_key": key}, path="/detect")[1]
            for key in ("", "barley", "sesame")
        ]
    assert spec["info"]["title"] == "LibreTranslate"
    routes = {route.path for route in make_app(Router([translator])).routes}
    assert set(spec["paths"]) == {path for path in routes if "static" not in path} - {"/", "/spec"}
    assert settings["apiKeys"] is settings["keyRequired"] is True
    assert settings["charLimit"] > 0
    assert settings["language"]["target"] == {"code": "de", "name": "German"}
    assert answers[0] == {"error": "Please contact the server operator to obtain an API key"}
    assert answers[1] == {"error": "Invalid API key"}
    assert "confidence" in answers[2][0]


@pytest.mark.parametrize(
    ("origins", "allowed"),
    [((), None), (["https://b.example"], None), (["https://a.example"], "https://a.example")],
)
def test_only_the_origins_that_were_named_may_call(translator, origins, allowed):
    asking = {"Origin": "https://a.example", "Access-Control-Request-Method": "POST"}
    with serving([translator], origins=origins) as port:
        for method in ("OPTIONS", "POST"):
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request(method, "/translate", headers=asking)
                headers = connection.getresponse().headers
                assert headers["Access-Control-Allow-Origin"] == allowed


def test_a_port_in_use_is_one_clear_error(nmt, port):
    assert (
        "another --host or --port" in nmt("serve", STORED / "model", "--port", port, status=1).err
    )
