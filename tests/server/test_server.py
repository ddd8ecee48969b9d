"""A real server on loopback, with real clients."""

import http.client
import json
import signal
import socket
from contextlib import closing
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt_cli.server.requests import MAX_BODY_BYTES
from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Directions
from tests import support
from tests.server.running import serving
from tests.support import CPU, STORED, wait_until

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


def test_the_command_asks_for_its_key_and_answers_what_it_accepted_before_sigterm():
    process = support.start(["serve", STORED / "model", "--port=0", "--api-key=sesame"])
    port = int(process.stderr.readline().split("http://127.0.0.1:")[1])
    assert request(port, ASK)[0] == request(port, ASK | {"api_key": "wröng"})[0] == 403
    body = json.dumps(ASK | {"api_key": "sesame"}).encode()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        head = b"POST /translate HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n"
        connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body))
        assert b"100 Continue" in connection.recv(100)
        process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening(port))
        connection.sendall(body)
        assert b"Hund" in connection.makefile("rb").read()
    assert process.wait(60) == 0
    assert process.stderr.read() == ""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_port_in_use_is_one_clear_error(nmt, port):
    assert (
        "another --host or --port" in nmt("serve", STORED / "model", "--port", port, status=1).err
    )
