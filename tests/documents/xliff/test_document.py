import re

import pytest
from lxml import etree

from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.xliff.document import XliffDocument
from nmt_cli.errors import NmtError
from tests.documents.support import capitals, hostile, read, translated, write

VERSION_1 = """<?xml version='1.0'?>
<xliff version='1.2' xmlns='urn:oasis:names:tc:xliff:document:1.2'>
 <file source-language='en-US' original='ä'><body>
  <trans-unit id='1'>
   <source xml:lang='en'>Open <g id='1'>the
    file</g>
    <x id='2'/> &amp; <mrk mtype='protected'>Frob</mrk></source>
   <note>Keep it short.</note>
  </trans-unit>
  <trans-unit id='2'><source>Done</source><target>Fertig</target></trans-unit>
  <trans-unit id='3' translate='no'><source>Frob</source></trans-unit>
  <trans-unit id='4'><source>A <bpt id='1'>&lt;b></bpt>cat<ept id='1'>&lt;/b></ept></source>
   <target/></trans-unit>
  <trans-unit id='5'><source>Copy</source><target state='new'>Copy</target></trans-unit>
  <trans-unit id='6'><source>One. Two.</source>
   <seg-source><mrk mtype='seg' mid='1'>One.</mrk> <mrk mtype='seg' mid='2'>Two.</mrk></seg-source>
  </trans-unit>
  <trans-unit id='7'><source>{N, plural, one {a cat} other {<x id='N'/> cats}}</source></trans-unit>
 </body></file>
</xliff>"""
VERSION_2 = """<x:xliff xmlns:x="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en">
 <x:file id="f"><x:unit id="1">
  <x:originalData><x:data id="d">[b]</x:data></x:originalData>
  <x:segment><x:source>A <x:pc id="1">cat</x:pc> <x:sm id="m" translate="no"/>Frob</x:source>
  </x:segment>
  <x:segment state="initial"><x:source>Pro<x:em startRef="m"/> ran</x:source></x:segment>
 </x:unit><x:unit id="2"><x:notes><x:note>Old</x:note></x:notes>
  <x:segment><x:source>Go</x:source></x:segment>
 </x:unit></x:file>
</x:xliff>"""


def targets(text):
    return re.findall(r"<(?:x:)?target[^>]*>(.*?)</(?:x:)?target>", text, re.DOTALL)


def test_targets_are_added_with_their_codes():
    result = translated(XliffDocument, VERSION_1, capitals)
    assert targets(result) == [
        "OPEN <g id='1'>THE FILE</g> <x id='2'/> &amp; <mrk mtype='protected'>Frob</mrk>",
        "Fertig",
        "A <bpt id='1'>&lt;b></bpt>CAT<ept id='1'>&lt;/b></ept>",
        "COPY",
        "<mrk mtype='seg' mid='1'>ONE.</mrk> <mrk mtype='seg' mid='2'>TWO.</mrk>",
        "{N, plural, one {A CAT} other {<x id='N'/> CATS}}",
    ]
    assert result.count('state="needs-review-translation"') == 5
    assert '</source>\n   <target xml:lang="de" ' in result
    assert "<file source-language='en-US' original='ä' target-language=\"de\">" in result
    assert translated(XliffDocument, result, hostile(1)) == result


def test_version_2_gets_its_language_states_and_notes_in_the_schemas_order():
    result = write(read(XliffDocument, VERSION_2), capitals, ("check <it>",)).decode()
    assert targets(result) == [
        'A <x:pc id="1">CAT</x:pc> <x:sm id="m" translate="no"/>Frob',
        'Pro<x:em startRef="m"/> RAN',
        "GO",
    ]
    root = etree.fromstring(result)
    assert root.get("trgLang") == "de"
    first, second = root.iter("{*}unit")
    assert [etree.QName(each).localname for each in first] == [
        "notes",
        "originalData",
        *["segment"] * 2,
    ]
    assert [note.text for note in second.iter("{*}note")] == ["Old", "check <it>"]
    states = {(each.get("state"), each.get("subState")) for each in root.iter("{*}segment")}
    assert states == {("translated", "nmt:needs-review")}


def test_a_warning_follows_its_target_in_version_1():
    root = etree.fromstring(write(read(XliffDocument, VERSION_1), warnings=("check it",)))
    notes = root.find(".//{*}trans-unit").findall("{*}note")
    assert [note.text for note in notes] == ["check it", "Keep it short."]


@pytest.mark.parametrize("text", [VERSION_1, VERSION_2])
def test_hostile_text_leaves_the_elements(text):
    def shape(content):
        return [(each.tag, each.items(), len(each)) for each in etree.fromstring(content).iter()]

    expected = shape(translated(XliffDocument, text.encode()))
    for seed in range(40):
        assert shape(translated(XliffDocument, text.encode(), hostile(seed))) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252", "utf-8-sig"])
def test_the_file_keeps_its_encoding(encoding):
    declared = VERSION_1.replace("'1.0'", f"'1.0' encoding='{encoding.removesuffix('-sig')}'")
    result = translated(XliffDocument, declared.encode(encoding), capitals)
    assert result.decode(encoding) == translated(
        XliffDocument, declared.replace(encoding, "utf-8"), capitals
    ).replace("'utf-8'", f"'{encoding.removesuffix('-sig')}'")


def test_no_entity_is_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    doctype = f"?><!DOCTYPE xliff [<!ENTITY a SYSTEM '{secret.as_uri()}'><!ENTITY b '<g/>'>]>"
    text = VERSION_1.replace("?>", doctype).replace("Open ", "Open &a; &b; ")
    result = translated(XliffDocument, text, capitals)
    assert targets(result)[0].startswith("OPEN &a; &b; <g")
    assert "hidden" not in result.lower()


def test_the_files_languages_are_read():
    assert XliffDocument.named_languages(InputFile("a", VERSION_1.encode())) == ("en-US", "")
    file = re.search("<file.*</file>", VERSION_1, re.DOTALL)[0]
    mixed = VERSION_1.replace(file, file + file.replace("en-US", "fr"))
    with pytest.raises(NmtError, match="several languages: en-US, fr"):
        XliffDocument.named_languages(InputFile("a", mixed.encode()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1.replace("</note>", ""), "line 9: this is not well-formed"),
        ("<tmx/>", "not with <tmx>"),
        (VERSION_1.replace("version='1.2'", "version='2.0'"), "line 4: XLIFF 2 keeps"),
        (VERSION_2.replace('version="2.0"', ""), "line 4: XLIFF 1 keeps"),
        (VERSION_2.replace("x:unit", "x:group"), "line 4: XLIFF 2 keeps"),
        ("<xliff>" + "<g>" * 300 + "</g>" * 300 + "</xliff>", "line 1: this is nested over 256"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(text, message):
    with pytest.raises(NmtError, match=message):
        read(XliffDocument, text)
