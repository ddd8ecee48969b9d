"""Uploads and downloads."""

import io
import re
import zipfile

import httpx2
import pytest

from nmt_cli.server import downloads, requests
from tests.server.running import serving
from tests.server.test_server import DOG
from tests.support import wait_until

PAIR = {"source": "en", "target": "de"}
PO = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n\nmsgid "The dog sees a ball."\nmsgstr ""\n'


@pytest.fixture(scope="module")
def client(translator):
    with serving([translator], "sesame") as port:
        address = f"http://127.0.0.1:{port}"
        with httpx2.Client(base_url=address, trust_env=False, timeout=60) as client:
            yield client


def upload(client, name, content, **fields):
    fields = PAIR | {"api_key": "sesame"} | fields
    return client.post("/translate_file", data=fields, files={"file": (name, content)})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("A.HTML", f"<p title='{DOG}'>{DOG}</p>\r\n<script>a dog</script>"),
        ("a.md", f"# {DOG}\n\n    a dog\n"),
        ("a.json", f'{{"dog": "{DOG}"}}'),
        ("strings.xml", f'<resources><string name="dog">{DOG}</string></resources>'),
        ("a.srt", f"1\n00:00:01,000 --> 00:00:02,000\n{DOG}\n"),
    ],
)
def test_a_document_comes_back_as_translate_file_writes_it(
    client, translator, tmp_path, name, text
):
    (tmp_path / name).write_bytes(text.encode())
    translator.translate_file(tmp_path / name, tmp_path / "expected")
    found = client.get(upload(client, name, text.encode()).json()["translatedFileUrl"]).content
    assert found == (tmp_path / "expected").read_bytes()
    assert b"Hund" in found


def test_a_text_file_keeps_its_line_ends_and_is_saved_under_its_own_name(client, translator):
    [german] = translator.translate([DOG])
    content = f"\ufeff{DOG}\r\n\r\n{DOG}\n".encode()
    first, second = (
        upload(client, "../größe; 1.txt", content, source="auto").json()["translatedFileUrl"]
        for _ in range(2)
    )
    assert first != second
    assert re.search(r"/download_file/[0-9a-f]{32}\.txt$", first)
    response = client.get(first)
    assert response.content == f"\ufeff{german}\r\n\r\n{german}\n".encode()
    saved_as = "attachment; filename*=UTF-8''gr%C3%B6%C3%9Fe%3B%201.de.txt"
    assert response.headers["content-disposition"] == saved_as


def test_a_template_comes_back_as_a_catalogue(client):
    answer = upload(client, "app.pot", f'msgid "{DOG}"\nmsgstr ""\n'.encode()).json()
    response = client.get(answer["translatedFileUrl"])
    assert response.headers["content-disposition"].endswith("app.de.po")


@pytest.mark.parametrize(
    ("name", "content", "fields", "status", "message"),
    [
        ("a.txt", b"", {"api_key": "barley"}, 403, "Invalid API key"),
        ("a.txt", b"", {"target": "fr"}, 400, "translates en-de"),
        ("a.txt", b"caf\xe9", {}, 400, "a.txt, line 1"),
        ("a.exe", b"", {}, 400, "not supported, only .arb"),
        ("a.pdf", b"", {}, 400, "save it as .docx"),
        ("a.xml", b"<svg/>", {}, 400, "Android or XLIFF"),
        ("a.json", b"{", {}, 400, "a.json, line 1"),
        ("a.po", PO.format("fr").encode(), {}, 400, "names fr as its target language, not de"),
        ("a.txt", b" " * 2001, {}, 413, "2,000 bytes"),
        ("a.txt", b" " * 20_000, {}, 413, "2,000 bytes"),
    ],
    ids=range(10),
)
def test_a_file_is_refused_with_the_reason(
    client, monkeypatch, name, content, fields, status, message
):
    monkeypatch.setattr(requests, "MAX_FILE_BYTES", 2000)
    response = upload(client, name, content, **fields)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_an_archive_counts_with_the_size_that_it_unpacks_to(client, monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 5000)
    assert len(packed.getvalue()) < 1000
    for limit, status in (("MAX_BYTES_IN_WORK", 429), ("MAX_UNPACKED_BYTES", 413)):
        monkeypatch.setattr(downloads, limit, 1000)
        assert upload(client, "a.docx", packed.getvalue()).status_code == status


def test_uploads_that_are_still_arriving_are_counted(client, monkeypatch):
    monkeypatch.setattr(downloads, "MAX_ARRIVING_FILES", 1)

    def slow_body():
        yield b"--edge\r\n"
        wait_until(lambda: upload(client, "a.txt", b"").status_code == 429)
        yield b'Content-Disposition: form-data; name="source"\r\n\r\nen\r\n--edge--\r\n'

    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert client.post("/translate_file", content=slow_body(), headers=headers).status_code == 403
    assert upload(client, "a.txt", b"").status_code == 200


def test_a_field_is_no_file(client):
    response = client.post("/translate_file", data=PAIR | {"api_key": "sesame", "file": "a.txt"})
    assert "missing file" in response.json()["error"]


def test_a_file_may_be_larger_than_a_text_and_it_expires(client, monkeypatch):
    monkeypatch.setattr(downloads, "EXPIRY_SECONDS", 0)
    content = f'{{"dog": "{DOG}"}}'.encode() + b" " * requests.MAX_BODY_BYTES
    url = upload(client, "a.json", content).json()["translatedFileUrl"]
    wait_until(lambda: client.get(url).status_code == 404)


@pytest.mark.parametrize("limit", ["MAX_BYTES_IN_WORK", "MAX_KEPT_BYTES", "MAX_KEPT_FILES"])
def test_a_full_server_takes_no_more_files_and_drops_none(client, monkeypatch, limit):
    url = upload(client, "a.txt", DOG.encode()).json()["translatedFileUrl"]
    monkeypatch.setattr(downloads, limit, 1)
    assert upload(client, "a.txt", DOG.encode()).status_code == 429
    assert client.get(url).status_code == 200
