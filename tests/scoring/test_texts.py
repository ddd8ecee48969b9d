import json
from pathlib import Path

import sacrebleu

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.text.lines import write_lines

OUTPUT, FIRST, SECOND = ([de for _, de in generate_pairs(30, seed)] for seed in (1, 2, 3))


def segments(lines):
    return "\n".join(f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines, 1))


def test_the_tags_of_sgm_files_are_not_scored(nmt):
    for name, lines in {"out.sgm": OUTPUT, "ref.sgm": FIRST}.items():
        Path(name).write_text(f"<set>\n<doc>\n{segments(lines)}\n</doc>\n</set>\n", "utf-8")
    [result] = json.loads(nmt("score", "out.sgm", "-r", "ref.sgm", "--json").out)
    assert result["bleu"] == sacrebleu.corpus_bleu(OUTPUT, [FIRST]).score


def test_an_xml_test_set_supplies_all_its_references(nmt):
    Path("set.xml").write_text(
        f'<dataset><doc><src lang="en">{segments("x" * 30)}</src>'
        f'<ref lang="de" translator="A">{segments(FIRST)}</ref>'
        f'<ref lang="de" translator="B">{segments(SECOND)}</ref></doc></dataset>',
        "utf-8",
    )
    write_lines(Path("out"), OUTPUT)
    [result] = json.loads(nmt("score", "out", "-r", "set.xml", "--json").out)
    assert result["bleu"] == sacrebleu.corpus_bleu(OUTPUT, [FIRST, SECOND]).score
