from nmt_cli.report.samples import piece_labels


def test_labels_spell_bytes_as_letters_and_mark_pieces_that_continue_a_word():
    euro, cut_short = ["<0xE2>", "<0x82>", "<0xAC>"], ["<0xC3>"]
    pieces = ["▁Hund", "e", "▁", *euro, "<0x3C>", "<0x41>", *cut_short, "</s>"]
    expected = ["Hund", "·e", "␣", "€ 1/3", "€ 2/3", "€ 3/3", "<", "·A", "\ufffd", "</s>"]
    assert piece_labels(pieces) == expected
