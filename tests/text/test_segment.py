from nmt_cli.text.segment import OBJECT, Kind, Segment, SegmentBuilder


def bold_dog():
    builder = SegmentBuilder()
    builder.add_text("A ")
    builder.open_tag("<b>", data="bold")
    builder.add_text("dog")
    builder.close_tag("</b>")
    builder.add_span(Kind.PLACEHOLDER)
    return builder.build()


def test_a_builder_places_spans_and_pairs_tags():
    segment = bold_dog()
    opening, closing, thing = segment.spans
    assert segment.text == f"A <b>dog</b>{OBJECT}"
    assert list(segment.parts()) == ["A ", opening, "dog", closing, thing]
    assert [(span.start, span.opens, span.closes) for span in segment.spans] == [
        (2, True, False),
        (8, False, True),
        (12, False, False),
    ]


def test_copied_spans_move_and_point_to_their_sources_and_to_their_copied_partners():
    opening, closing, _ = bold_dog().spans
    first, second = Segment.of(["Ein großer ", opening, "Hund", closing]).spans
    assert (first.start, first.source, first.data, first.partner) == (11, opening, "bold", second)
    assert Segment.of([closing]).spans[0].partner is None
