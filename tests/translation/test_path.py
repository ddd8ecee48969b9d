"""Segments as a parser hands them in."""

import pytest

from nmt_cli.errors import NmtError
from nmt_cli.text.segment import Kind, Segment, SegmentBuilder
from tests.translation.samples import CAT, DOG


def shown(translated):
    parts = translated.target.parts()
    return "".join(part if isinstance(part, str) else f"[{part.source.data}]" for part in parts)


def test_explicit_spans_come_back_around_their_words_and_point_to_their_sources(any_model):
    builder = SegmentBuilder()
    builder.add_text("The ")
    builder.open_tag(data="b")
    builder.add_text("dog")
    builder.close_tag(data="/b")
    builder.add_text(" sees a ball.")
    builder.add_span(Kind.BREAK, data="br")
    builder.add_text(CAT)
    segment = builder.build()
    [translated] = any_model._translate_segments([segment])
    dog, cat = any_model.translate([DOG, CAT])
    assert shown(translated) == dog.replace("Hund", "[b]Hund[/b]") + "[br]" + cat
    assert tuple(span.source for span in translated.target.spans) == segment.spans
    assert translated.target.spans[0].partner is translated.target.spans[1]


def test_an_explicit_placeholder_gains_no_space_before_a_full_stop(any_model):
    builder = SegmentBuilder()
    builder.add_text("The dog sees ")
    builder.add_span(Kind.PLACEHOLDER, data="thing")
    builder.add_text(".")
    [translated] = any_model._translate_segments([builder.build()])
    assert shown(translated).count("[thing]") == 1
    assert " ." not in shown(translated)


def test_guessed_placeholders_come_back_as_text_and_markup_is_not_guessed(translator):
    [thing, markup] = translator._translate_segments(
        [Segment("The dog sees https://a.org/?b&c."), Segment(f"{DOG}<br>{CAT}")]
    )
    assert "https://a.org/?b&c" in thing.target.text
    assert thing.target.spans == markup.target.spans == ()
    assert markup.target.text != translator.translate([f"{DOG}<br>{CAT}"])[0]


def test_a_segment_without_letters_comes_back_as_it_is(translator):
    texts = ["", " \n", "12 %"]
    found = translator._translate_segments([Segment(text) for text in texts])
    assert [each.target.text for each in found] == texts


def test_raw_takes_no_segments(translator):
    with pytest.raises(NmtError, match="--format text"):
        translator._translate_segments([Segment(DOG)], raw=True)


def test_a_control_character_in_a_parser_s_text_is_not_taken_for_a_placeholder(translator):
    [found] = translator._translate_segments([Segment("The dog\x0e sees {x}.")])
    assert found.target.text.count("{x}") == 1
