import pytest

from nmt_cli.text.spans import find_spans

DOG, CAT = "The dog sees a ball.", "A cat finds the book."
THINGS = [
    *("{name}", "{{x}}", "${HOME}", "{0}", "%s", "%d", "%1$d", "%(count)s", "%.2f", "&amp;"),
    *("https://example.org/a_(b)?c=1", "www.example.org", "ada@example.org", "<br/>"),
    *(
        "jürgen@example.org",
        "info@müller.de",
        "example.com.au",
        "$name",
        "`ls -a`",
        "<code>ls -a <i>x</i></code>",
    ),
    *("🐕", "👍🏽", "👩‍👩‍👧", "🇩🇪"),
]


@pytest.mark.parametrize("thing", THINGS)
def test_a_span_is_found_whole(thing):
    assert [span.text for span in find_spans(f"See ({thing}), then go.")] == [thing]


@pytest.mark.parametrize("text", ["50% done", "a < b, b > c", "R&D; more", "Done.So", "5%s"])
def test_ordinary_text_has_no_span(text):
    assert find_spans(text) == []
