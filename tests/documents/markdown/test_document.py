import random

import pytest
import yaml
from lxml import html
from markdown_it import MarkdownIt
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.tasklists import tasklists_plugin

from nmt_cli.documents.input_file import MAX_NESTING
from nmt_cli.documents.markdown.document import MarkdownDocument
from nmt_cli.errors import NmtError
from nmt_cli.text.segment import Segment
from tests.documents.shapes import sentences
from tests.documents.support import (
    HOSTILE,
    capitals,
    hostile,
    read,
    rewriting,
    translated,
    writing,
)

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
RENDERER.use(footnote_plugin).use(front_matter_plugin).use(tasklists_plugin)
GUIDE = """---
title: Getting started
layout: default
---
# Install the *program* #

Usage
-----

You can open the file with the `default`
application, or **select _another_** [one](a.md "Title").[^note]\\
It shows ![a dog](dog.png) and <kbd>Esc</kbd> at <https://example.org>.

```sh
cd my-folder
```

| Option | Meaning |
|---|---|
| `a\\|b` | Open the ~~door~~ window |

Name | Use
--- | ---
Dog | Barks

- [ ] Select the file.
  > 1. Open the [settings] window and
  >    close it.

<p align="center">Made with
care</p>

[^note]: It is a note.

[settings]: docs/settings.md
"""


def structure(markdown):
    root = html.fromstring(f"<div>{RENDERER.render(markdown)}</div>")
    return [
        (e.tag, len(e), e.get("href"), e.get("src"), e.text if e.tag == "code" else None)
        for e in root.iter()
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_line_ends_stay_and_an_unchanged_translation_changes_nothing(line_end):
    guide = GUIDE.replace("\n", line_end)
    assert translated(MarkdownDocument, guide) == guide
    expected = translated(MarkdownDocument, GUIDE, capitals).replace("\n", line_end)
    assert translated(MarkdownDocument, guide, capitals) == expected


def test_the_model_sees_whole_sentences_without_markup():
    assert sentences(read(MarkdownDocument, GUIDE)) == [
        "Getting started",
        "Install the <program>",
        "Usage",
        "You can open the file with the # application, or <select <another>> <one>.^/"
        "It shows # and # at #.",
        "a dog",
        *("Option", "Meaning", "Open the <door> window", "Name", "Use", "Dog", "Barks"),
        "Select the file.",
        "Open the <settings> window and close it.",
        "Made with care",
        "It is a note.",
    ]


def test_hostile_text_leaves_the_structure():
    for seed in range(30):
        result = translated(MarkdownDocument, GUIDE, hostile(seed))
        assert structure(result) == structure(GUIDE), result
        assert list(yaml.safe_load(result.split("---\n")[1] + "\n")) == ["title", "layout"]


@pytest.mark.parametrize(
    "frame", ["{}", "# {}", "{}\n---", "- {}", "> {}", "| {} |\n|-|", "a | b\n-|-\n{} | `1`"]
)
def test_any_translation_renders_as_the_text_that_it_is(frame):
    rng = random.Random(0)
    for _ in range(80):
        text = " ".join("".join(rng.choices(HOSTILE, k=rng.randint(1, 5))).split()) or "x"
        change = rewriting(lambda source, text=text: source.replace("word", text))
        result = translated(MarkdownDocument, frame.format("word"), change)
        assert structure(result) == structure(frame.format("word")), result
        assert text in html.fromstring(RENDERER.render(result)).text_content(), result


@pytest.mark.parametrize(
    "source, expected",
    [
        ("a_b costs $5 * 2 < [c] & d", "A_B COSTS $5 * 2 < [C] & D"),
        (r"a \*b\* &lt;c&gt;", r"A \*B\* \<C>"),
        ("[a] [b][] ![a]\n\n[a]: x\n[b]: y", "[A][a] [B][b] ![A][a]\n\n[a]: x\n[b]: y"),
        ("a [b][elsewhere], c [1] d[^x]", "A [B][elsewhere], C [1] D[^x]"),
        ("- [x] a", "- [x] A"),
        ("> [!note]\n> a", "> [!note]\n> A"),
        (":::tip\na\n:::", ":::tip\nA\n:::"),
        ("## 1. a {#id}", "## 1. A {#id}"),
        ("a $x_1$ b\n\n$$\nx\n$$", "A $x_1$ B\n\n$$\nx\n$$"),
        ("a  \nb\\\nc", "A  \nB\\\nC"),
        ("> a <img\n> alt=b> c", '> A <img\n> alt="B"> C'),
        ("<div translate=no>\n\na\n\n</div>\n\nb", "<div translate=no>\n\na\n\n</div>\n\nB"),
        ("a <code>b\n\nc", "A <code>b\n\nC"),
        ("+++\ntitle = 'a'\n+++\nb", "+++\ntitle = 'a'\n+++\nB"),
        ("---\na\n\n---", "---\nA\n\n---"),
    ],
)
def test_no_more_is_changed_than_the_words(source, expected):
    assert translated(MarkdownDocument, source, capitals) == expected


@pytest.mark.parametrize(
    "before, inside, after, expected",
    [
        ("a", " b ", "c", "a _b_ c"),
        ("Haus", "tür", "", "Haus*tür*"),
        ("是", "「猫」", "吗", "是<em>「猫」</em>吗"),
        ("a ", "", " c", "a c"),
    ],
)
def test_emphasis_holds_wherever_the_translation_puts_it(before, inside, after, expected):
    def translate(segment):
        return Segment.of([before, segment.spans[0], inside, segment.spans[1], after])

    assert translated(MarkdownDocument, "x _y_ z", translate) == expected


def test_markup_may_come_in_any_order_and_touch_any_sign():
    source = "+ x *a* __b__ ~~c~~ [d](e) `f` `g` ![h](i) <b>j</b> <!-- k --> [^l] <ab:c>\n\n[^l]: m"
    rng = random.Random(0)

    def shuffle(segment):
        groups = [[s, "y", s.partner] if s.opens else [s] for s in segment.spans if not s.closes]
        groups += [[rng.choice(HOSTILE)] for _ in range(4)] + [["y"]]
        rng.shuffle(groups)
        return Segment.of(part for group in groups for part in group)

    def elements(markdown):
        return sorted(map(str, structure(markdown)))

    for _ in range(50):
        result = translated(MarkdownDocument, source, shuffle)
        assert elements(result) == elements(source), result


def test_wrapping_keeps_the_quotation_and_starts_no_list():
    source = "> - " + "word " * 7 + "words\n>   end"
    result = translated(MarkdownDocument, source, writing("Wort " * 8 + "1. - Wort Ende"))
    assert result == "> - " + "Wort " * 8 + "1. -\n>   Wort Ende"


@pytest.mark.parametrize("value", ["A dog", "'A dog'", ">\n  A\n  dog"])
@pytest.mark.parametrize("text", ["Hund", "Hund: #1", "no", '"Hund"'])
def test_front_matter_keeps_its_keys(value, text):
    source = f"---\ntitle: {value}\ntags: [title, b]\nseo:\n  title: c\n---\n"
    result = translated(MarkdownDocument, source, writing(text))
    expected = {"title": text, "tags": ["title", "b"], "seo": {"title": "c"}}
    assert yaml.safe_load(result.split("---\n")[1]) == expected


@pytest.mark.parametrize(
    "source, message",
    [
        ("---\na: b\ntitle: c: d\n---\n", "line 3: the front matter is not valid YAML"),
        ("a\n\n" + ">" * 5000 + " b", "line 3: this is nested"),
        ("- " * 5000 + "b", "line 1: this is nested"),
        ("---\na: " + "[" * (MAX_NESTING + 1) + "\n---\n", "line 2: this is nested"),
    ],
    ids=["yaml", "quotations", "lists", "yaml lists"],
)
def test_refusals_name_the_line(source, message):
    with pytest.raises(NmtError, match=message):
        read(MarkdownDocument, source)
