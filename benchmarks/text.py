"""What the handling of text keeps and costs: numbers, spans, capitals, a glossary, alignments.

Words that translate each other are found by counting in the training corpus, not by the model.
"""

import argparse
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks import trust
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.lexicon import Lexicon
from nmt_cli.scoring.metrics import bleu_metric
from nmt_cli.text.languages import Languages
from nmt_cli.text.spans import find_spans
from nmt_cli.translation.translator import Translator, load_models

CPU = torch.device("cpu")
THINGS = ["{name}", "%s", "{{count}}", "%1$d", "https://example.org/a?b=1", "me@example.org", "🐕"]
WORD, TAG = re.compile(r"\w+"), re.compile(r"</?b>")


def spans_kept(sources: list[str], outputs: list[str]) -> str:
    def shape(line: str) -> Counter:  # a tag must still have its partner
        return Counter((span.text, span.opens, span.closes) for span in find_spans(line))

    pairs = [(shape(s), shape(o)) for s, o in zip(sources, outputs, strict=True) if find_spans(s)]
    return f"{sum(ours == theirs for ours, theirs in pairs):,} of {len(pairs):,} lines kept all"


def linked_words(lexicon: Lexicon, source: str, target: str) -> list[tuple[re.Match, re.Match]]:
    sides = [list(WORD.finditer(side)) for side in (source, target)]
    links = lexicon.links(*([word[0].lower() for word in side] for side in sides))
    return [(sides[0][a], sides[1][b]) for a, b in sorted(links.items()) if len(sides[0][a][0]) > 3]


def put(line: str, word: re.Match, text: str) -> str:
    return line[: word.start()] + text + line[word.end() :]


def sides(corpus: str, languages: Languages) -> tuple[list[str], list[str]]:
    pairs = list(Corpus.find(corpus, languages).pairs())
    return [pair.source for pair in pairs], [pair.target for pair in pairs]


class Bench:
    def __init__(self, model: Model, train: str, test: str) -> None:
        self.model, self.translator = model, Translator([model], CPU)
        self.lexicon = Lexicon(list(zip(*sides(train, model.languages), strict=True)))
        self.sources, self.references = sides(test, model.languages)
        self.links = [
            linked_words(self.lexicon, *p) for p in zip(self.sources, self.references, strict=True)
        ]

    def bleu(self, outputs: list[str]) -> str:
        metric = bleu_metric([self.references], self.model.languages.target)
        return f"{metric.corpus_score(outputs, None).score:.2f}"

    def plain(self) -> None:
        translate, capitals = self.translator.translate, [line.upper() for line in self.sources]
        handled, raw = translate(self.sources), translate(self.sources, raw=True)
        print(f"plain text: BLEU {self.bleu(handled)}, raw {self.bleu(raw)}")
        # Capitals have no ß, and lowercasing does not bring it back.
        metric = bleu_metric(
            [[line.upper() for line in self.references]], self.model.languages.target
        )
        outputs = handled, translate(capitals), translate(capitals, raw=True)
        scores = (metric.corpus_score([o.upper() for o in each], None).score for each in outputs)
        print("caseless BLEU: plain {:.2f}, capitals {:.2f}, capitals raw {:.2f}".format(*scores))

    def spans(self, name: str, translator: Translator) -> None:
        rng = random.Random(0)
        chosen = [(n, rng.choice(links)) for n, links in enumerate(self.links) if links]
        tagged = [put(self.sources[n], word, f"<b>{word[0]}</b>") for n, (word, _) in chosen]
        holding = [put(self.sources[n], word, rng.choice(THINGS)) for n, (word, _) in chosen]
        outputs, in_place, present = translator.translate(tagged), 0, 0
        untagged = translator.translate(self.sources)
        for (n, (_, wanted)), output in zip(chosen, outputs, strict=True):
            untagged[n] = TAG.sub("", output)
            present += wanted[0] in WORD.findall(untagged[n])
            in_place += f"<b>{wanted[0]}</b>" in output
        print(f"{name}, tags: {spans_kept(tagged, outputs)}; BLEU {self.bleu(untagged)}")
        print(f"  around just the right word, where that was written: {in_place / present:.0%}")
        print(f"{name}, placeholders: {spans_kept(holding, translator.translate(holding))}")

    def glossary(self) -> None:
        """Of the words that every reference translates in the same way."""
        terms = {source[0].lower(): target[0] for links in self.links for source, target in links}
        for source, reference in zip(self.sources, self.references, strict=True):
            for word in WORD.findall(source.lower()):
                if word in terms and terms[word] not in WORD.findall(reference):
                    del terms[word]
        outputs = self.translator.translate(self.sources, glossary=terms)
        held = [
            terms[word].lower() in output.lower()
            for source, output in zip(self.sources, outputs, strict=True)
            for word in WORD.findall(source.lower())
            if word in terms
        ]
        print(
            f"{len(terms)} terms: BLEU {self.bleu(outputs)}; {sum(held):,} of {len(held):,} there"
        )

    def alignments(self) -> None:
        agreed = []
        found = self.translator.translate_in_detail(self.sources, align=True)
        for source, each in zip(self.sources, found, strict=True):
            for ours, theirs in linked_words(self.lexicon, source, each.text):
                link = source.count(" ", 0, ours.start()), each.text.count(" ", 0, theirs.start())
                agreed.append(link in each.alignment)
        print(f"alignments hold {sum(agreed) / len(agreed):.1%} of {len(agreed):,} counted links")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("train", nargs="?", help="the corpus that the model learnt from")
    parser.add_argument("test", nargs="?", help="a corpus of the same kind")
    parser.add_argument("-l", "--languages", type=Languages.parse)
    parser.add_argument("--markup", help="a corpus with markup of its own")
    parser.add_argument("--news", help="a corpus with numbers")
    parser.add_argument("--tagged", help="a corpus with XLIFF's <g> tags on both sides")
    given = parser.parse_args()
    [model] = load_models([given.model], languages=given.languages)
    translator = Translator([model], CPU)
    if given.test:
        bench = Bench(model, given.train, given.test)
        bench.plain()
        bench.spans("taught", translator)
        untaught = model.with_record(limits=replace(model.limits, copies_placeholders=False))
        bench.spans("as if never taught", Translator([untaught], CPU))
        bench.glossary()
        bench.alignments()
    if given.markup:
        lines, _ = sides(given.markup, model.languages)
        print(f"{given.markup}: {spans_kept(lines, translator.translate(lines))}")
    if given.news:
        trust.news(translator, *sides(given.news, model.languages))
    if given.tagged:
        trust.tags(translator, *sides(given.tagged, model.languages))


if __name__ == "__main__":
    main()
