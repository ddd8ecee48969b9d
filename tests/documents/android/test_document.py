import re

import pytest
from lxml import etree

from nmt_cli.documents.android.document import AndroidDocument
from nmt_cli.errors import NmtError
from tests.documents.support import capitals, hostile, identity, read, translated, writing

STRINGS = r"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE resources [<!ENTITY app "Frob">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- Names -->
    <string name="name" translatable="false">Blue Dog</string>
    <string name="alias">@string/name</string>
    <string name="empty"/>
    <string name="cannot">You can\'t open \"%1$s\".\nTry &app;\u2026</string>
    <string name="wait">Wait <xliff:g id="time">five days</xliff:g>
        or <b>less</b>.</string>
    <string name="html"><![CDATA[Click <b>Save</b>.]]></string>
    <string name="quoted">"Don't  go "</string>
    <string-array name="sizes"><item>Small</item><item>?attr/size</item></string-array>
    <plurals name="files">
        <item quantity="one">%d file</item>
        <item quantity="other">%d files</item>
    </plurals>
    <color name="red">red</color>
</resources>
"""


def content_of(source, translator=identity):
    text = f'<resources><string name="a">{source}</string></resources>'
    return re.search('"a">(.*)</string>', translated(AndroidDocument, text, translator))[1]


def test_the_model_sees_what_a_reader_sees():
    assert [unit.segment.text for unit in read(AndroidDocument, STRINGS).units] == [
        'You can\'t open "%1$s".\nTry &app;…',
        'Wait <xliff:g id="time">five days</xliff:g> or <b>less</b>.',
        "Click <b>Save</b>.",
        "Don't  go ",
        "Small",
        "%d file",
        "%d files",
    ]


def test_only_translatable_text_changes():
    assert translated(AndroidDocument, STRINGS) == STRINGS
    result = translated(AndroidDocument, STRINGS, capitals).splitlines()
    assert [line.strip() for line in result if line not in STRINGS] == [
        r'<string name="cannot">YOU CAN\'T OPEN \"%1$s\".\nTRY &app;…</string>',
        '<string name="wait">WAIT <xliff:g id="time">five days</xliff:g> OR <b>LESS</b>.</string>',
        '<string name="html"><![CDATA[CLICK <b>SAVE</b>.]]></string>',
        r'<string name="quoted">DON\'T \u0020GO\u0020</string>',
        '<string-array name="sizes"><item>SMALL</item><item>?attr/size</item></string-array>',
        '<item quantity="one">%d FILE</item>',
        '<item quantity="other">%d FILES</item>',
    ]


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("a", "R&D <Hund>", "R&amp;D &lt;Hund&gt;"),
        ("a", "@string/a", r"\@string/a"),
        ("%s a", "5 %", "%s 5 %%"),
        ("a", "5 %", "5 %"),
        ("<![CDATA[<i>a</i>]]>", "<Hund>", "<![CDATA[<i>&lt;Hund&gt;</i>]]>"),
    ],
)
def test_the_models_text_stays_text(source, translation, expected):
    assert content_of(source, writing(translation)) == expected


@pytest.mark.parametrize(
    ("language", "quantities"), [("pl", "one few many other"), ("ja", "other")]
)
def test_plurals_get_the_targets_quantities(language, quantities):
    result = translated(AndroidDocument, STRINGS, languages=f"en-{language}")
    assert re.findall(r'\n {8}<item quantity="(\w+)">%d file', result) == quantities.split()


def test_hostile_text_leaves_the_elements_and_reads_back():
    def shape(text):
        return [(each.tag, each.items()) for each in etree.fromstring(text.encode()).iter("*")]

    for seed in range(40):
        assert shape(translated(AndroidDocument, STRINGS, hostile(seed))) == shape(STRINGS)
        [unit] = read(AndroidDocument, '<resources><string name="a">a</string></resources>').units
        for source in ("a", "<![CDATA[a]]>"):
            written = content_of(source, hostile(seed))
            assert not re.search(r"""^[@?]|(?<!\\)(\\\\)*['"]""", written)
            text = f'<resources><string name="a" formatted="false">{written}</string></resources>'
            assert (
                read(AndroidDocument, text).units[0].segment.text
                == hostile(seed)(unit.segment).text
            )


def test_a_name_past_the_limit_is_refused():
    with pytest.raises(NmtError, match=r"line 1: the key .* over 2,000"):
        read(AndroidDocument, f'<resources><string-array name="{"k" * 2001}"/></resources>')
