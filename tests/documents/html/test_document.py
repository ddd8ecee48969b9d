import pytest
from lxml import html

from nmt_cli.documents.html.document import HtmlDocument
from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.errors import NmtError
from tests.documents.shapes import sentences
from tests.documents.support import capitals, hostile, read, translated, writing

PAGE = """<!DOCTYPE html>
<html lang="en" dir="ltr">
<head><meta charset="utf-8"><title>Dogs &amp; cats</title>
<style>p > b { color: red }</style>
<script>if (a < b) write("<p>no text</p>");</script></head>
<body>
  <!-- a comment -->
  <p class='wide'>
    A dog runs <b>very <i>fast</i></b> along the beach, and
    <a href="/x?a=1&b=2" title='See "more"'>a cat</a> follows it.<br>
    Then <img src=a.png alt=Both> they <code>sleep()</code>.
  <ul><li>One<li translate=no>Two<li>Three</ul>
  <table><tr><td>Cell<td>H<sub>2</sub>O</table>
  <input placeholder="Your name"><textarea>As <b>typed</textarea>
  <![if IE]><svg><text>Logo</text></svg><![endif]>
</body></html>
"""


def structure(page):
    seen = ("alt", "title", "placeholder")
    return [
        (e.tag, [item for item in e.items() if item[0] not in seen], len(e), len(e.items()))
        for e in html.document_fromstring(page).iter()
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_unchanged_translation_changes_only_the_language(line_end):
    page = "\ufeff" + PAGE.replace("\n", line_end)
    assert translated(HtmlDocument, page) == page.replace('lang="en"', 'lang="de"')


def test_hostile_text_leaves_the_structure():
    expected = structure(translated(HtmlDocument, PAGE))
    for seed in range(60):
        assert structure(translated(HtmlDocument, PAGE, hostile(seed))) == expected


def test_the_model_sees_whole_sentences_and_the_attributes_that_readers_see():
    assert sentences(read(HtmlDocument, PAGE)) == [
        "Dogs & cats",
        "A dog runs <very <fast>> along the beach, and <a cat> follows it.",
        'See "more"',
        "Then # they #.",
        "Both",
        "One",
        "Three",
        "Cell",
        "Your name",
    ]


@pytest.mark.parametrize(
    "source, expected",
    [
        ("a <b translate=no>b <i>c</i></b> d", "A <b translate=no>b <i>c</i></b> D"),
        ('<p class="x notranslate">a<p>b', '<p class="x notranslate">a<p>B'),
        (
            "<div translate=NO title=a>b <i translate=yes>c</i></div>d",
            "<div translate=NO title=a>b <i translate=yes>C</i></div>D",
        ),
        (
            "<pre>a <b>b</b></pre><kbd title=c>d</kbd>",
            '<pre>a <b>b</b></pre><kbd title="C">d</kbd>',
        ),
        ("a <i lang=fr>b</i> <i lang=en>c</i>", 'A <i lang=fr>b</i> <i lang="de">C</i>'),
        ("<a aria-label='a' href=a>b</a>", "<a aria-label='A' href=a>B</a>"),
        ("<input type=submit value=go>", '<input type=submit value="GO">'),
        ("<input type=submit name=a value=go>", "<input type=submit name=a value=go>"),
        ("a &lt;b&gt;&nbsp;caf&eacute; h&m", "A &lt;B&gt;&nbsp;CAFÉ H&amp;M"),
        ("if a<b then", "IF A&lt;B THEN"),
        ("a <b>b <i>c</b> d</i> e</p>", "A <b>B <i>C</b> D</i> E</p>"),
        ("", ""),
    ],
)
def test_fragments(source, expected):
    assert translated(HtmlDocument, source, capitals) == expected


@pytest.mark.parametrize(
    "source, expected",
    [
        ("Drink H<sub>2</sub>O or C<sub>2</sub>H<sub>6</sub>O.", ["Drink # or #."]),
        ("It has 10<sup>24</sup>kg in m<sup>3</sup>.", ["It has # in #."]),
        ("It is a dog<sup>1</sup>.", ["It is a dog^."]),
        ("<a href=a>Home</a> | <a href=b>Shop</a>", ["Home", "Shop"]),
        ("<a href=a>Dogs</a> and <a href=b>cats</a>", ["<Dogs> and <cats>"]),
        ("<img src=a> Open it <input>", ["Open it"]),
        ("<a href=a><h2>Dogs</h2>They run</a>", ["Dogs", "They run"]),
    ],
)
def test_formulas_are_words_and_menus_are_no_sentences(source, expected):
    assert sentences(read(HtmlDocument, source)) == expected


def test_a_translation_is_text_in_content_and_in_attributes():
    text = "R&D <Hund> \"a\" 'b'"
    element = html.fromstring(translated(HtmlDocument, "<p title='a'>b</p>", writing(text)))
    assert (element.text, element.get("title")) == (text, text)


def test_a_wrapped_paragraph_is_wrapped_again_at_its_indentation():
    line = "one two three four five six seven eight nine"
    page = f"<p>\r\n\t{line}\r\n\t{line}\r\n</p>"
    expected = f"<p>\r\n\t{line.upper()}\r\n\t{line.upper()}\r\n</p>"
    assert translated(HtmlDocument, page, capitals) == expected


@pytest.mark.parametrize(
    "target, direction", [("de", "ltr"), ("ar", "rtl"), ("pa-Arab", "rtl"), ("ku-Latn", "ltr")]
)
def test_language_and_direction_are_set(target, direction):
    result = translated(HtmlDocument, "<html>a", languages=f"en-{target}")
    assert result == f'<html lang="{target}" dir="{direction}">a'


def test_a_page_names_its_language():
    assert HtmlDocument.named_languages(InputFile("a", PAGE.encode())) == ("en", "")
    assert HtmlDocument.named_languages(InputFile("a", b'<html lang="{{ a }}">')) == ("", "")


def test_the_declared_encoding_is_the_one_written():
    page = '<meta http-equiv="Content-Type" content="text/html; charset={0}"><meta charset={0}>'
    assert translated(HtmlDocument, page.format("ISO-8859-1")) == page.format("utf-8")


@pytest.mark.parametrize(
    "source, message",
    [
        ('<p>a\n<a href="b>c</a>', "line 2: this tag or comment never ends"),
        ("<p>a\n\n<!-- b", "line 3: this tag or comment never ends"),
        ("<b>" * (MAX_NESTING + 1), "line 1: this is nested"),
    ],
)
def test_refusals_name_the_line(source, message):
    with pytest.raises(NmtError, match=message):
        read(HtmlDocument, source)


def test_end_tags_that_are_left_out_are_no_nesting():
    page = "<table>" + "<tr><td><p>a<td><ul><li>b<li>c</ul>" * MAX_NESTING
    assert len(read(HtmlDocument, page).units) == 3 * MAX_NESTING
