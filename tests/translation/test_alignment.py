from nmt_cli.data.grammar import generate_pairs

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def test_alignments_link_the_nouns_of_each_sentence(translator):
    line = "The king sees a ball. The dog can find the book."
    [found] = translator.translate_in_detail([line], align=True)
    linked = {
        found.text.split()[target]: line.split()[source] for source, target in found.alignment
    }
    expected = {
        "König": "king",
        "Ball.": "ball.",
        "Hund": "dog",
        "Buch": "book.",
    }
    assert {word: linked[word] for word in expected} == expected
