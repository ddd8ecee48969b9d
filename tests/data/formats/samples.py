"""Small corpora, written in each format."""

import csv
import io
import json
from pathlib import Path

from nmt_cli.callbacks import SILENT
from nmt_cli.data.corpus import Corpus, with_columns
from nmt_cli.data.formats.reading import Columns
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize

PAIRS = [
    ("A cat naps, then eats.", "Eine Katze döst; dann frisst sie."),
    ('He said "yes".', "Er sagte „ja“."),
    ("Press <b>Stop</b> & wait.", "<b>Stopp</b> drücken & warten."),
    ("It snows in the mountains every winter.", "In den Bergen schneit es jeden Winter."),
]
SWAPPED = [(german, english) for english, german in PAIRS]


def read(folder, name, content, languages="en-de", encoding="utf-8", columns=None, notes=SILENT):
    path = Path(folder, name)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    corpus = Corpus.find(str(path), Languages.parse(languages), encoding)
    [corpus] = with_columns([corpus], columns and Columns.parse(columns))
    return [(normalize(pair.source), normalize(pair.target)) for pair in corpus.pairs(notes)]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def tsv(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def tmx(pairs, tags=("en", "de"), head=""):
    units = ""
    for pair in pairs:
        sides = zip(tags, pair, strict=True)
        variants = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in sides)
        units += f"<tu>{variants}</tu>"
    return f"{head}<tmx><body>{units}</body></tmx>"


def po(pairs, language="de", header=""):
    entries = [("", f"Language: {language}\n{header}"), *pairs]
    quoted = ([json.dumps(side, ensure_ascii=False) for side in pair] for pair in entries)
    return "".join(f"msgid {source}\nmsgstr {target}\n\n" for source, target in quoted)


def xliff_1(pairs, more=""):
    units = "".join(
        f"<trans-unit><source>{source}</source><target>{target}</target></trans-unit>"
        for source, target in pairs
    )
    return (
        '<xliff version="1.2"><file source-language="en-US" target-language="de">'
        f"<body><group>{units}</group>{more}</body></file></xliff>"
    )


def xliff_2(pairs, data=""):
    segments = "".join(
        f"<segment><source>{source}</source><target>{target}</target></segment>"
        for source, target in pairs
    )
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de"><file>'
        f"<unit><originalData>{data}</originalData>{segments}</unit></file></xliff>"
    )


def segments(lines):
    return "".join(f'<seg id="{n}">{line}</seg>\n' for n, line in enumerate(lines, start=1))


def wmt(pairs):
    sources, targets = zip(*pairs, strict=True)
    return (
        f'<dataset><doc><src lang="en"><p>{segments(sources)}</p></src>'
        f'<ref lang="de" translator="A"><p>{segments(targets)}</p></ref></doc></dataset>'
    )


def workbook(**sheets):
    import openpyxl

    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(records):
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), content := io.BytesIO())
    return content.getvalue()
