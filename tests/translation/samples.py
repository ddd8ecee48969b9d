"""Lines in the toy grammar's words, with the spans that were put into them."""

from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

from hypothesis import strategies as st

from nmt_cli.decoding.search import Hypothesis
from nmt_cli.translation.translator import Translator, core_of
from tests.support import CPU

DOG, CAT = "The dog sees a ball.", "A cat finds the book."
THINGS = [
    *("{name}", "{{x}}", "${HOME}", "{0}", "%s", "%d", "%1$d", "%(count)s", "%.2f", "&amp;"),
    *("https://example.org/a_(b)?c=1", "www.example.org", "ada@example.org", "<br/>"),
    *("jürgen@example.org", "info@müller.de", "example.com.au", "$name", "`ls -a`"),
    *("<code>ls -a <u>x</u></code>", "🐕", "👍🏽", "👩‍👩‍👧", "🇩🇪"),
]


class Markup(NamedTuple):
    text: str
    spans: tuple[str, ...] = ()  # They are known from how the text was made, not found in it.


def _joined(parts):
    spans = tuple(span for part in parts for span in part.spans)
    return Markup(" ".join(part.text for part in parts), spans)


def _enclosed(tag, inner):
    opening, closing = f"<{tag}>", f"</{tag[0]}>"
    return Markup(opening + inner.text + closing, (opening, *inner.spans, closing))


_WORDS = [Markup(words) for words in ("the dog", "sees", "a ball.", "The cat", "finds", "and")]
_LEAVES = st.sampled_from(_WORDS + [Markup(thing, (thing,)) for thing in THINGS])
MARKUP = st.recursive(
    st.lists(_LEAVES, min_size=1, max_size=4).map(_joined),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map(_joined)
        | st.builds(_enclosed, st.sampled_from(["b", "i", 'a href="x y"']), inner)
    ),
    max_leaves=6,
)


def assert_has_just_these_spans(text, spans):
    """Counts them as substrings, and then looks for any sign of a span in the rest."""
    for span in sorted(set(spans), key=len, reverse=True):
        assert text.count(span) == spans.count(span), span
        text = text.replace(span, " ")
    assert not set(text) & set("<>{}%&$@`/🐕👍👩🇩"), text


def model_inputs(translator, line, **options):
    """Returns the texts that the search is given for a line."""
    engine = core_of(translator).engine
    with patch.object(engine, "search", wraps=engine.search) as search:
        translator.translate([line], **options)
    sources = [source for call in search.call_args_list for source in call.args[0]]
    return [core_of(translator).vocabulary.decode_as_is(source) for source in sources]


def scripted(trained, line, beams, taught=False, **options):
    """Returns the translation, and the inputs that the search got. `beams` has its answers."""
    limits = replace(trained.limits, copies_placeholders=taught, longest_source=200)
    translator, vocabulary = (
        Translator([trained.with_record(limits=limits)], CPU),
        trained.vocabulary,
    )
    inputs = []

    def search(sources, settings, keys):
        inputs.extend(map(vocabulary.decode_as_is, sources))
        beam = vocabulary.encode_as_is(beams[inputs[-1]])[: settings.n_best]
        return [[Hypothesis(pieces, -1.0 - rank) for rank, pieces in enumerate(beam)]]

    with patch.object(core_of(translator).engine, "search", search):
        [found] = translator.translate_in_detail([line], **options)
    return found, inputs


def translate_segments(translator, segments, **options):
    core = core_of(translator)
    return [best[0] for best in core.translate(segments, core.checked(options))]
