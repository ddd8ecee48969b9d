"""The options of `nmt serve`, and how it stops."""

import json
import signal
import socket

import pytest

from nmt_cli.callbacks import SILENT
from nmt_cli.errors import OptionError
from nmt_cli.server import listening, requests
from nmt_cli.server.resources import add_resources
from nmt_cli.server.routing import Router
from tests import support
from tests.server.running import serving
from tests.server.test_routing import translator_of, with_directions
from tests.server.test_server import ASK, DOG, request
from tests.support import STORED, wait_until


def started(*arguments):
    process = support.start(["serve", STORED / "model", "--port=0", *arguments])
    line = next(line for line in process.stderr if line.startswith("Serving"))
    return process, int(line.split("http://127.0.0.1:")[1])


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def begin_upload(port, length):
    """Returns once the server waits for the body."""
    connection = socket.create_connection(("127.0.0.1", port), timeout=60)
    head = b"POST /translate HTTP/1.1\r\nHost: a\r\nOrigin: https://a.example\r\n"
    connection.sendall(head + b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % length)
    assert b"100 Continue" in connection.recv(100)
    return connection


def test_the_command_uses_its_options_and_answers_what_it_accepted_before_sigterm(tmp_path):
    (tmp_path / "terms.tsv").write_text("ball\tKugel\n")
    (tmp_path / "old.tsv").write_text("Good morning.\tMoin!\n")
    process, port = started(
        *("--api-key= sesame ", "--cors=https://A.example:443/"),
        *("--glossary", tmp_path / "terms.tsv", "--memory", tmp_path / "old.tsv"),
    )
    try:
        assert request(port, ASK)[0] == request(port, ASK | {"api_key": "wröng"})[0] == 403
        body = json.dumps(ASK | {"q": [DOG, "Good morning."], "api_key": "sesame"}).encode()
        with begin_upload(port, len(body)) as connection:
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: not is_listening(port))
            connection.sendall(body)
            answer = connection.makefile("rb").read()
        assert b"Kugel" in answer
        assert b"Moin!" in answer
        assert b"access-control-allow-origin: https://a.example\r\n" in answer
        assert process.wait(60) == 0
        assert process.stderr.read() == ""
    finally:
        process.kill()


def test_a_second_ctrl_c_ends_it_at_once_and_in_silence():
    process, port = started()
    try:
        with begin_upload(port, 100):
            process.send_signal(signal.SIGINT)
            wait_until(lambda: not is_listening(port))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        assert process.stderr.read() == ""
    finally:
        process.kill()


def test_a_stalled_upload_does_not_keep_the_server_from_stopping(translator, monkeypatch, caplog):
    monkeypatch.setattr(listening, "GRACE_SECONDS", 0.1)
    with serving([translator]) as port:
        connection = begin_upload(port, 100)
    connection.close()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_stalled_upload_is_given_up(translator, monkeypatch):
    monkeypatch.setattr(requests, "_STALL_SECONDS", 0.2)
    with serving([translator]) as port, begin_upload(port, 100) as connection:
        assert connection.makefile("rb").read().startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("key", ["", " \n"])
def test_an_empty_key_is_refused_from_the_environment_too(nmt, monkeypatch, key):
    assert "key is empty" in nmt("serve", STORED / "model", "--api-key", key, status=2).err
    monkeypatch.setenv("NMT_API_KEY", key)
    assert "key is empty" in nmt("serve", STORED / "model", status=2).err


@pytest.mark.parametrize("origin", ["a.example", "https://a.example/app", "https://*.example"])
def test_an_origin_that_no_browser_sends_is_refused(nmt, origin):
    assert "--cors takes" in nmt("serve", STORED / "model", "--cors", origin, status=2).err


def test_a_glossary_and_a_memory_serve_only_their_own_direction(trained, tmp_path):
    terms, old = tmp_path / "terms.tsv", tmp_path / "old=1.tsv"
    terms.write_text("ball\tKugel\n")
    old.write_text(f"{DOG}\tOuaf !\n")
    router = Router([translator_of(with_directions(trained, en_de="", en_fr="", en_nl=""))])
    for glossaries, message in (
        ([str(terms)], "as in --glossary en-de="),
        ([f"de-en={terms}"], "No model translates"),
        ([f"en-de={terms}", f"eng-deu={terms}"], "one --glossary"),
    ):
        with pytest.raises(OptionError, match=message):
            add_resources(router, glossaries, [], SILENT)
    add_resources(router, [f"en-de={terms}"], [f"en-fr={old}"], SILENT)
    with serving(router) as port:
        for format in ("text", "html"):
            german, french, dutch = (
                request(port, ASK | {"target": target, "format": format})[1]["translatedText"]
                for target in ("de", "fr", "nl")
            )
            assert "Kugel" in german
            assert french == "Ouaf !"
            assert dutch == german.replace("Kugel", "Ball")
