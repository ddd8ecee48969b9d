import io
import zipfile

import pytest
from lxml import etree

from nmt_cli.documents.docx import document as docx
from nmt_cli.documents.docx.document import DocxDocument
from nmt_cli.errors import NmtError
from nmt_cli.text.segment import Segment
from tests.documents.shapes import sentences
from tests.documents.support import capitals, hostile, read, translated, writing

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"


def run(text, properties=""):
    return f'<r><rPr>{properties}</rPr><t xml:space="preserve">{text}</t></r>'


def field(code, result):
    begin, separate, end = (
        f'<r><fldChar w:fldCharType="{sign}"/></r>' for sign in ("begin", "separate", "end")
    )
    return f"{begin}<r><instrText>{code}</instrText></r>{separate}{run(result)}{end}"


def word_file(body, prolog="", **others):
    parts = {"document": f"<body>{body}</body>", **others}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        types = ""
        for name, content in parts.items():
            type = f"{TYPE}.{name.replace('document', 'document.main')}+xml"
            types += f'<Override PartName="/word/{name}.xml" ContentType="{type}"/>'
            xml = f'{prolog}<{name} xmlns="{WORD}" xmlns:w="{WORD}">{content}</{name}>'
            archive.writestr(f"word/{name}.xml", xml)
        archive.writestr("[Content_Types].xml", f"<Types>{types}</Types>")
        archive.writestr("word/media/image.png", b"\x89PNG")
    return packed.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def body_of(content):
    return etree.fromstring(parts_of(content)["word/document.xml"])


def texts(content, path="//w:t"):
    return [t.text for t in body_of(content).xpath(path, namespaces={"w": WORD})]


def structure(content):
    """All elements but the runs of text, of which there may be more or fewer."""
    root = body_of(content)
    etree.strip_elements(root, "{*}rPr", "{*}t", "{*}proofErr")
    etree.strip_tags(root, "{*}r")
    return etree.tostring(root)


REPORT = word_file(
    '<p><pPr><jc w:val="center"/></pPr>'
    + run("The d")
    + "<proofErr/>"
    + run("og is ", '<lang w:val="en-GB"/>')
    + run("ve", "<b/>")
    + run("ry", "<b/><noProof/>")
    + run(" ")
    + run("big", "<b/>")
    + f'{run(", says ")}<hyperlink w:anchor="a">{run("the vet", "<u/>")}</hyperlink>'
    + f'<r><footnoteReference w:id="1"/></r>{run(".")}</p>'
    + f"<p>{run('See ')}{field('HYPERLINK x', 'the map')}"
    + f"{run(' on page ')}{field('PAGE', 'iv')}</p>"
    + "<tbl><tr><tc><p><r><t>Name</t><tab/><t>Age</t></r></p></tc></tr></tbl>"
    + f"<p>{run('Beside ')}<r><pict><txbxContent><p>{run('A box')}</p></txbxContent></pict></r>"
    + f"<del><r><delText>old</delText></r></del><ins>{run('new')}</ins>{run('x', '<vanish/>')}</p>"
    + f"<p><sdt><sdtPr/><sdtContent>{run('Fill in')}</sdtContent></sdt></p>",
    header=f"<p>{run('Top')}</p>",
    footnotes=f"<footnote><p>{run('A note')}</p></footnote>",
)


def test_the_model_sees_whole_sentences_however_the_runs_are_split():
    document = read(DocxDocument, REPORT)
    assert sentences(document) == [
        "The dog is <very big>, says <the vet>^.",
        "See <the map> on page #",
        "Name/Age",
        "Beside ^^<new>^",
        "A box",
        "<Fill in>",
        "A note",
        "Top",
    ]
    assert document.units[-1].place == 'header, paragraph "Top"'


def test_an_unchanged_translation_changes_no_part():
    assert parts_of(translated(DocxDocument, REPORT)) == parts_of(REPORT)


def test_all_text_that_a_reader_sees_is_translated():
    result = translated(DocxDocument, REPORT, capitals)
    assert "|".join(texts(result)) == (
        "THE DOG IS |VERY BIG|, SAYS |THE VET|.|SEE |THE MAP| ON PAGE |iv|NAME|AGE|"
        "BESIDE |A BOX|NEW|x|FILL IN"
    )
    parts = parts_of(result)
    assert b"TOP" in parts["word/header.xml"] and b"A NOTE" in parts["word/footnotes.xml"]
    assert parts["word/media/image.png"] == b"\x89PNG"


def test_bold_and_links_follow_their_words():
    def translate(segment):
        if not segment.text.startswith("The dog"):
            return capitals(segment)
        bold, unbold, link, unlink, note = segment.spans
        return Segment.of([link, "Der Arzt", unlink, " nennt ihn ", bold, "groß", unbold, note])

    result = translated(DocxDocument, REPORT, translate)
    assert texts(result)[:3] == ["Der Arzt", " nennt ihn ", "groß"]
    assert texts(result, "//w:r[w:rPr/w:b]/w:t") == ["groß"]
    assert texts(result, "//w:hyperlink/w:r[w:rPr/w:u]/w:t") == ["Der Arzt"]


def test_hostile_text_leaves_the_structure():
    for seed in range(40):
        assert structure(translated(DocxDocument, REPORT, hostile(seed))) == structure(REPORT)


def test_a_comment_stays_on_its_words():
    start, end = '<commentRangeStart w:id="1"/>', '<commentRangeEnd w:id="1"/>'
    source = word_file(f"<p>{run('A ')}{start}{run('big ')}{field('HYPERLINK x', 'dog')}{end}</p>")
    assert sentences(read(DocxDocument, source)) == ["A <big <dog>>"]
    assert structure(translated(DocxDocument, source, capitals)) == structure(source)


def test_formulas_stay_whole_and_ordinals_are_words():
    lower, upper = (f'<vertAlign w:val="{name}script"/>' for name in ("sub", "super"))
    runs = [
        *(run("On the 1"), run("st", upper), run(" day 1"), run("0"), run("3", upper)),
        *(run(" of C"), run("2", lower), run("H"), run("6", lower), run("O ran"), run("1", upper)),
    ]
    source = word_file(f"<p>{''.join(runs)}</p>")
    assert sentences(read(DocxDocument, source)) == ["On the 1st day # of # ran^"]
    result = translated(DocxDocument, source, capitals)
    assert "".join(texts(result)) == "ON THE 1ST DAY 103 OF C2H6O RAN1"
    assert texts(result, "//w:r[w:rPr/w:vertAlign]/w:t") == ["3", "2", "6", "1"]


def test_a_translation_is_text():
    source = word_file(f"<p>{run('Dog')}</p>")
    assert texts(translated(DocxDocument, source, writing("R&D\x0b<Hund>"))) == ["R&D <Hund>"]


def test_no_entity_is_expanded():
    prolog = '<!DOCTYPE document [<!ENTITY e "secret">]>'
    document = read(DocxDocument, word_file(f"<p>{run('A ')}{run('&e;')}</p>", prolog))
    assert sentences(document) == ["A #"]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"plain text", "is not a Word file"),
        (REPORT[:-40], "is not a Word file"),
        (REPORT.replace(b"word/document.xml", b"word/documenx.xml"), "is not a Word file"),
        (word_file("\n<p>"), "word/document.xml, line 2: "),
        (word_file("<sdt>" * 300 + "</sdt>" * 300), "word/document.xml, line 1: "),
        (word_file(f"<p>{run('a', '<b/>' * 6000)}</p>"), "is not a Word file"),
    ],
    ids=["text", "cut short", "no body", "malformed", "deep", "huge format"],
)
def test_refusals(content, message):
    with pytest.raises(NmtError, match=message):
        read(DocxDocument, content)


def test_the_deepest_nesting_that_parses_is_translated():
    source = word_file(f"<p>{'<smartTag>' * 250}{run('a')}{'</smartTag>' * 250}</p>")
    assert texts(translated(DocxDocument, source, capitals)) == ["A"]


def test_the_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(docx, "MAX_BYTES", 10_000)
    content = word_file(" " * 20_000)
    assert len(content) < 10_000
    with pytest.raises(NmtError, match="holds over"):
        read(DocxDocument, content)
