from nmt_cli.text.segment import Kind, Segment, SegmentBuilder
from nmt_cli.text.spans import read_plain_text
from nmt_cli.translation.memory import Memory

MEMORY = Memory(
    [
        ("Open  the file", "Datei\nöffnen"),
        ("A <b>red</b> <i>car</i>", "Ein <i>Auto</i> in <b>Rot</b>"),
        ("A <b>big</b> dog", "Ein großer Hund"),
        ("A <b>big <i>cat</i></b>!", "Eine <b>große</b> <i>Katze</i>!"),
        ("Delete %s", "%s löschen"),
        ("%d file", "Eine Datei"),
    ]
)


def parsed(*parts):
    """A segment as a parser makes it: ( and ) are tags, and * is a placeholder."""
    builder = SegmentBuilder()
    for number, part in enumerate(parts):
        if part == "(":
            builder.open_tag(f"({number}")
        elif part == ")":
            builder.close_tag(")")
        elif part == "*":
            builder.add_span(Kind.PLACEHOLDER, "*")
        else:
            builder.add_text(part)
    return builder.build()


def approved(segment):
    found = MEMORY.translate(segment)
    return found and found.target.text


def test_a_source_matches_exactly_but_for_white_space():
    assert approved(Segment(" Open the\tfile ")) == " Datei öffnen "
    assert approved(Segment("open the file")) is None
    assert approved(read_plain_text("Delete %d")) is None


def test_a_files_own_tags_take_the_places_of_the_memorys():
    segment = parsed("A ", "(", "red", ")", " ", "(", "car", ")")
    target = MEMORY.translate(segment).target
    assert target.text == "Ein (5Auto) in (1Rot)"
    assert [span.source for span in target.spans] == [*segment.spans[2:], *segment.spans[:2]]
    assert approved(parsed("(", "Delete ", "*", ")")) == "(0* löschen)"


def test_a_translation_that_would_lose_or_move_a_files_tags_is_not_used():
    assert approved(parsed("A ", "(", "big", ")", " dog")) is None
    assert approved(parsed("A ", "(", "big ", "(", "cat", ")", ")", "!")) is None
    assert approved(read_plain_text("A <b>big</b> dog")) == "Ein großer Hund"


def test_a_lost_placeholder_is_a_warning():
    assert MEMORY.translate(read_plain_text("%d file")).warnings
    assert not MEMORY.translate(read_plain_text("Delete %s")).warnings


def test_an_entity_of_an_approved_translation_is_not_escaped_again(translator, tmp_path):
    source, target = "The <b>dog</b> and the cat", "<b>Hund</b> &amp; Katze"
    (tmp_path / "a.tsv").write_text(f"{source}\n")
    translator.translate_file(
        tmp_path / "a.tsv", tmp_path / "b.tsv", columns="1,2", memory={source: target}
    )
    assert (tmp_path / "b.tsv").read_text() == f"{source}\t{target}\n"
