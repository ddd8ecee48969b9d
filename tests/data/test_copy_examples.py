import random
import re
from unittest.mock import patch

import pytest

from nmt_cli import preprocess
from nmt_cli.data.copy_examples import CopyExamples
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.data.lexicon import Lexicon

PAIRS = list(generate_pairs(300))
LEXICON = Lexicon(PAIRS)
CYRILLIC = {code: code - ord("a") + ord("а") for code in range(ord("a"), ord("z") + 1)}


def example(source, target, seed=0, lexicon=LEXICON):
    return CopyExamples(lexicon, random.Random(seed)).make(lexicon.align(source, target))


def new_words(before, after):
    return sorted(set(re.findall(r"\w+", after)) - set(re.findall(r"\w+", before)))


@pytest.mark.parametrize("seed", range(5))
def test_own_names_and_numbers_are_exchanged_alike_on_both_sides(seed):
    source, target = example("Maria sees 365 dogs at 5.", "Um 17 sieht Maria 365 Hunde.", seed)
    name, number = re.fullmatch(r"(\w+) sees (\d{3}) dogs at 5\.", source).groups()
    assert target == f"Um 17 sieht {name} {number} Hunde."
    assert name[0].isupper()
    assert (name, number) != ("Maria", "365")


def test_a_pair_without_any_gets_the_same_invented_ones_on_both_sides():
    invented = []
    for seed, (source, target) in enumerate(PAIRS):
        if made := example(source, target, seed):
            assert new_words(source, made[0]) == new_words(target, made[1])
            invented += new_words(source, made[0])
    assert len({word for word in invented if word.isdigit()}) > 40
    assert len({word for word in invented if word.istitle()}) > 100


def test_where_the_scripts_differ_only_numbers_are_copied():
    pairs = [(source, target.lower().translate(CYRILLIC)) for source, target in PAIRS]
    lexicon = Lexicon(pairs)
    invented = []
    for seed, (source, target) in enumerate(pairs[:50]):
        source, target = f"{source} Nokia", f"{target} Nokia"
        invented += new_words(source, example(source, target, seed, lexicon)[0])
    assert len(invented) >= 50
    assert all(word.isdigit() for word in invented)


def test_a_run_from_before_copy_examples_knows_its_corpus_when_it_is_prepared_anew(tmp_path):
    corpus = tmp_path / "corpus.tsv"
    corpus.write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS))
    preprocess("en-de", corpus, tmp_path / "new")
    with patch.object(CopyExamples, "make", return_value=None):
        preprocess("en-de", corpus, tmp_path / "old")
    old, new = Dataset(tmp_path / "old"), Dataset(tmp_path / "new")
    assert len(new.examples) > len(old.examples)
    assert new.train_digest == old.train_digest == old.digests["train.ids"]
