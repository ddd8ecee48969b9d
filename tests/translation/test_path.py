"""Segments as a parser hands them in."""

from nmt_cli.text.segment import Kind, Segment, SegmentBuilder
from nmt_cli.text.spans import with_guessed_placeholders, without_guesses
from tests.translation.samples import CAT, DOG, translate_segments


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
    [translated] = translate_segments(any_model, [segment])
    dog, cat = any_model.translate([DOG, CAT])
    assert shown(translated) == dog.replace("Hund", "[b]Hund[/b]") + "[br]" + cat
    assert tuple(span.source for span in translated.target.spans) == segment.spans
    assert translated.target.spans[0].partner is translated.target.spans[1]


def test_an_explicit_placeholder_gains_no_space_before_a_full_stop(any_model):
    builder = SegmentBuilder()
    builder.add_text("The dog sees ")
    builder.add_span(Kind.PLACEHOLDER, data="thing")
    builder.add_text(".")
    [translated] = translate_segments(any_model, [builder.build()])
    assert shown(translated).count("[thing]") == 1
    assert " ." not in shown(translated)


def test_guessed_placeholders_come_back_as_text_and_markup_is_not_guessed(translator):
    texts = ["The dog sees https://a.org/?b&c.", f"{DOG}<br>{CAT}"]
    segments = [with_guessed_placeholders(Segment(text)) for text in texts]
    thing, markup = (
        without_guesses(each.target) for each in translate_segments(translator, segments)
    )
    assert "https://a.org/?b&c" in thing.text
    assert thing.spans == markup.spans == ()
    assert markup.text != translator.translate([f"{DOG}<br>{CAT}"])[0]


def test_a_segment_without_letters_comes_back_as_it_is(translator):
    texts = ["", " \n", "12 %"]
    found = translate_segments(translator, [Segment(text) for text in texts])
    assert [each.target.text for each in found] == texts


def test_a_control_character_in_a_parser_s_text_is_not_taken_for_a_placeholder(translator):
    segment = with_guessed_placeholders(Segment("The dog\x0e sees {x}."))
    [found] = translate_segments(translator, [segment])
    assert found.target.text.count("{x}") == 1
