import gzip
import textwrap

import pytest

from nmt_cli.callbacks import SILENT
from nmt_cli.data.monolingual import MonolingualText, SentenceCounts, write_sentences
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import read_lines, write_lines
from tests.support import Notes

SENTENCES = [
    "Der Hund läuft über die Wiese.",
    "Dr. Müller kam am 3. Mai nach Hause.",
    "Wo ist der nächste Bahnhof?",
    "Die Kinder spielen am Nachmittag im Garten.",
]


def sentences_in(path, held_out=(), reporter=SILENT):
    lines = MonolingualText.find(str(path), "de").lines("en", reporter)
    counts = write_sentences(lines, "de", held_out, path.with_name("out"), reporter)
    return list(read_lines(path.with_name("out"))), counts


def test_text_as_people_save_it_gives_the_sentences_of_a_clean_file(tmp_path):
    write_lines(tmp_path / "clean.txt", SENTENCES)
    first, second, third, fourth = SENTENCES
    lines = [f"\ufeff{first}  {second}", "", " ", f"17\t{third}", "***", f"- {fourth}", first]
    lines += [first.upper(), "Wort " * 300]
    (tmp_path / "saved.de.gz").write_bytes(gzip.compress("\r\n".join(lines).encode()))
    clean, _ = sentences_in(tmp_path / "clean.txt")
    assert sorted(clean) == sorted(SENTENCES)
    counts = SentenceCounts(kept=4, repeated=2, too_long=1)
    assert sentences_in(tmp_path / "saved.de.gz") == (clean, counts)
    assert {path.name for path in tmp_path.iterdir()} == {"clean.txt", "saved.de.gz", "out"}


def test_held_out_sentences_are_found_in_paragraphs_and_when_retyped(tmp_path):
    write_lines(tmp_path / "text", [" ".join(SENTENCES)])
    held_out = [f"{SENTENCES[0]} {SENTENCES[1]}", "wo ist der na\u0308chste Bahnhof ?"]
    counts = SentenceCounts(kept=1, held_out=3)
    assert sentences_in(tmp_path / "text", held_out) == (SENTENCES[3:], counts)


def test_the_start_of_the_output_is_a_sample_of_the_whole_text(tmp_path):
    write_lines(tmp_path / "text", [f"Satz {number}" for number in range(400)])
    start = sentences_in(tmp_path / "text")[0][:100]
    assert 35 < sum(int(sentence.split()[1]) >= 200 for sentence in start) < 65


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (SENTENCES, ""),
        ([sentence[:-1] for sentence in SENTENCES], ""),
        (textwrap.wrap(" ".join(SENTENCES * 3), 60), "in the middle of sentences"),
        (["The children are playing in the garden, and the dog is asleep."], "looks like en"),
    ],
)
def test_doubtful_text_gets_a_warning(tmp_path, lines, warning):
    write_lines(tmp_path / "text", lines)
    sentences_in(tmp_path / "text", reporter=(notes := Notes()))
    assert warning in notes.text
    assert bool(notes.text) == bool(warning)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("text.docx", b"PK", "takes plain text"),
        ("text.html", b"<p>Ja.</p>", "takes plain text"),
        ("text.jsonl.gz", b"", "takes plain text"),
        ("text.csv", b"1,Ja.", "takes plain text"),
        ("text.txt", b"\xef\xbb\xbf\r\n\r\n", "holds no text"),
        ("text.txt", b"Ja.\nGr\xfcn.\n", "line 2: this is not utf-8"),
        ("text.txt", b"Ja.\rNein.\r", "CR alone"),
    ],
)
def test_other_files_are_refused_by_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NmtError, match=message):
        sentences_in(tmp_path / name)
