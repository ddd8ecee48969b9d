from nmt_cli.data.grammar import generate_pairs

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def test_the_n_best_of_two_sentences_are_the_best_of_all_combinations(translator):
    first, second, both = translator.translate_in_detail(
        [*ENGLISH[:2], " ".join(ENGLISH[:2])], n_best=4
    )
    combined = [
        (a.score + b.score, f"{a.text} {b.text}") for a in first.n_best for b in second.n_best
    ]
    assert [each.text for each in both.n_best] == [text for _, text in sorted(combined)[:-5:-1]]
