import csv
import io

import pytest

from nmt_cli.documents.table.document import TableDocument
from nmt_cli.errors import NmtError
from tests.documents.support import capitals, hostile, read, translated, writing

PRODUCTS = 'sku,name,price\r\nA1,"A shirt, ""red""",1.50\r\n\r\nB2, Two\tballs,=1+1\r\nC3,,2\r\n'


def table(text, columns=None, translator=capitals):
    return translated(TableDocument, text, translator, columns=columns)


def test_a_new_column_is_added_and_all_else_stays():
    assert table(PRODUCTS, ("Name", "de")) == (
        'sku,name,price,de\r\nA1,"A shirt, ""red""",1.50,"A SHIRT, ""RED"""\r\n\r\n'
        'B2, Two\tballs,=1+1,"TWO\tBALLS"\r\nC3,,2,\r\n'
    )


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("a;b\ncat;\ndog;Hund\n", ("a", "b"), "a;b\ncat;CAT\ndog;Hund\n"),
        ("a,b\ncat,1\n", ("a", "a"), "a,b\nCAT,1\n"),
        ("1\tcat, dog\n2\tcow", ("2", "3"), "1\tcat, dog\tCAT, DOG\n2\tcow\tCOW"),
        ("Title\n\nid,English\n1,cat\n", ("English", "3"), "Title\n\nid,English,de\n1,cat,CAT\n"),
        ("id,en,de\n1,cat,\n", None, "id,en,de\n1,cat,CAT\n"),
        ("cat\ndog\n", None, "cat\tCAT\ndog\tDOG\n"),
        ('en\n"Go," he said\n', None, 'en\tde\n"Go," he said\t"GO," HE SAID\n'),
        ('id\ten\n1\t"a\nb"\n', None, 'id\ten\tde\n1\t"a\nb"\t"A\nB"\n'),
        ("\ufeffen,id\ncat,1\n", None, "\ufeffen,id,de\ncat,1,CAT\n"),
    ],
)
def test_columns_are_found(text, columns, expected):
    assert table(text, columns) == expected


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-A1", "@SUM(A1)", '"=1+1"'])
def test_a_translation_never_becomes_a_formula(formula):
    result = table("en,de\ncat,\n", translator=writing(formula))
    assert list(csv.reader(io.StringIO(result)))[1] == ["cat", "'" + formula]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_hostile_text_stays_in_its_cell(delimiter):
    text = 'id,en,note\n1,"a\nb",x\n2,c,y\n'.replace(",", delimiter)
    before = list(csv.reader(io.StringIO(text), delimiter=delimiter))
    for seed in range(60):
        result = table(text, ("en", "de"), hostile(seed))
        rows = list(csv.reader(io.StringIO(result), delimiter=delimiter, strict=True))
        assert [row[:-1] for row in rows] == before
        assert not any(row[-1].startswith(tuple("=+-@")) for row in rows)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        (PRODUCTS, ("title", "de"), "no column title.\n  1: sku\n  2: name"),
        (PRODUCTS, ("2", "9"), "a new one is number 4"),
        (PRODUCTS, None, "does not say which column"),
        ('a,b\n1,2\n3,"4\n', ("a", "b"), "line 3: a quoted cell"),
        ("a,b\n1,2\n3,cat, dog\n", ("b", "c"), "line 3: 3 cells"),
    ],
)
def test_a_table_in_doubt_is_refused(text, columns, message):
    with pytest.raises(NmtError, match=message):
        read(TableDocument, text, columns=columns)


def test_padding_past_the_limit_of_size_is_refused(monkeypatch):
    monkeypatch.setattr("nmt_cli.documents.table.document.MAX_BYTES", 1000)
    with pytest.raises(NmtError, match="column 52 is too far out"):
        read(TableDocument, "en" + ",x" * 50 + "\n" + "a dog\n" * 50)
