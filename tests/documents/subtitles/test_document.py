import html
import re

import pytest

from nmt_cli.documents.subtitles.document import SrtDocument, VttDocument
from nmt_cli.errors import NmtError
from tests.documents.shapes import sentences
from tests.documents.support import capitals, hostile, read, translated, writing

VTT = """WEBVTT - A film

NOTE A remark
over two lines

STYLE
::cue(b) { color: red }

first
00:01.000 --> 00:02.000 align:start
<v Ann>Tom &amp; I went <b>far
away</b> and

00:02.000 --> 00:03.000
<v Ann>came back.

00:03.000 --> 00:04.000
One <00:03.500>word
"""


def srt(*texts, seconds_apart=1):
    cues = []
    for number, text in enumerate(texts, 1):
        time = f"00:00:{number * seconds_apart:02}"
        cues.append(f"{number}\n{time},000 --> {time},900\n{text}\n")
    return "\n".join(cues)


FILM = srt(
    "{\\an8}<i>The man in the red shirt</i>\n<i>is playing</i>",
    "with <b>a dog</b>. It barks.",
    "- Who?\n- Nobody.",
    "[door slams]\nMAN: Hello",
    "♪ A song ♪",
    "1984",
)


def structure(subtitles):
    """Each block's lines up to its times, and the names of the tags in its text."""
    blocks = []
    for block in subtitles.strip().split("\n\n"):
        head, text = re.match(r"((?:.*\n)?.*-->.*\n)?((?s:.*))", block).groups()
        assert text.strip() and "-->" not in text
        tag = r"<[A-Za-z]+" if subtitles.startswith("WEBVTT") else r"<[A-Za-z]+|\{\\"
        blocks.append((head, set(re.findall(tag, text)) - {"<b"}))
        assert text.count("<b>") == text.count("</b>")
    return blocks


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "kind, source", [(SrtDocument, FILM), (VttDocument, VTT)], ids=["srt", "vtt"]
)
def test_line_ends_stay_and_an_unchanged_translation_changes_nothing(kind, source, line_end):
    saved = "\ufeff" + source.replace("\n", line_end)
    assert translated(kind, saved) == saved
    expected = "\ufeff" + translated(kind, source, capitals).replace("\n", line_end)
    assert translated(kind, saved, capitals) == expected


@pytest.mark.parametrize(
    "kind, source", [(SrtDocument, FILM), (VttDocument, VTT)], ids=["srt", "vtt"]
)
def test_hostile_text_leaves_the_cues_and_their_styles(kind, source):
    for seed in range(200):
        assert structure(translated(kind, source, hostile(seed))) == structure(source)


def test_the_model_sees_whole_sentences_of_one_speaker():
    document = read(SrtDocument, FILM)
    assert sentences(document) == [
        "The man in the red shirt is playing with <a dog>. It barks.",
        *("Who?", "Nobody.", "[door slams]", "MAN: Hello", "A song"),
    ]
    assert [unit.place for unit in document.units[:2]] == ["cue 1", "cue 3"]
    assert sentences(read(VttDocument, VTT)) == [
        "Tom & I went <far away> and came back.",
        "One ^word",
    ]


def test_a_long_pause_ends_a_sentence():
    assert len(read(SrtDocument, srt("He went", "home", seconds_apart=5)).units) == 2


def test_a_capital_starts_a_sentence_only_where_there_are_no_full_stops():
    assert len(read(SrtDocument, srt("He went to", "London.")).units) == 1
    assert len(read(SrtDocument, srt("TableRow your boat", "Life is a dream")).units) == 2


def test_a_translation_of_the_same_length_is_cut_at_the_same_places():
    expected = FILM.upper().replace("</I>\n<I>", "\n")
    expected = re.sub(r"<.*?>|\{.*?\}", lambda tag: tag[0].lower(), expected)
    assert translated(SrtDocument, FILM, capitals) == expected


@pytest.mark.parametrize(
    "source, text, expected",
    [
        (
            ["I know that he", "is not here."],
            "Ich weiß, dass er fehlt.",
            ["Ich weiß,", "dass er fehlt."],
        ),
        (
            ["I am chased...", "...by a claw."],
            "Mich jagt eine Klaue.",
            ["Mich jagt...", "...eine Klaue."],
        ),
        (["We go", "back home."], "我们回家去。", ["我们", "回家去。"]),
        (["Thank", "you."], "Danke.", ["Danke.", "Danke."]),
        (["Thank\nyou."], "Danke.", ["Danke."]),
        (["No.\nI do not think so."], "Auf gar keinen Fall. Nie.", ["Auf gar keinen Fall.\nNie."]),
        (["Dog"], "R&D <Hund> --> 1 < 2", ["R&D ‹Hund› → 1 < 2"]),
    ],
)
def test_sharing_out(source, text, expected):
    assert translated(SrtDocument, srt(*source), writing(text)) == srt(*expected)


def test_a_style_that_is_cut_is_closed_and_opened_again():
    def translate(segment):
        return type(segment).of(["A ", segment.spans[0], "bb cc dd", segment.spans[1], " e"])

    result = translated(SrtDocument, srt("a <b>b</b>", "c d e"), translate)
    assert result == srt("A <b>bb</b>", "<b>cc dd</b> e")


def test_webvtt_escapes_a_translation():
    result = translated(VttDocument, "WEBVTT\n\n00:01.000 --> 00:02.000\nA", writing("R&D <a> -->"))
    assert "<" not in result and html.unescape(result).endswith("\nR&D <a> -->")


def test_numbers_and_blank_lines_may_be_missing_or_astray():
    source = "00:00:01,0 --> 00:00:02,0\na.\n2\n00:00:03.0 --> 00:00:04.0 X1:4\nb.\n\nc.\n \n\n"
    assert translated(SrtDocument, source, capitals) == source.upper()


@pytest.mark.parametrize(
    "kind, source, line",
    [
        (SrtDocument, srt("a", "b").replace("02,000 -->", "02,000 ->"), 6),
        (SrtDocument, "Some text\n", 1),
        (VttDocument, FILM, 1),
        (VttDocument, "WEBVTT\n\n00:01.000 --> soon\nA\n", 3),
    ],
    ids=["arrow", "no cue", "no header", "time"],
)
def test_refusals_name_the_line(kind, source, line):
    with pytest.raises(NmtError, match=f"line {line}: "):
        read(kind, source)
