"""A line taken apart into sentences, and put together again from their translations."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import MAX_POSITIONS
from nmt_cli.text.languages import standard_code
from nmt_cli.text.lines import is_blank, normalize, one_line
from nmt_cli.text.sentences import Sentence, Splitter
from nmt_cli.text.spans import marks_for, normalize_marked, replace_spans
from nmt_cli.translation.casing import Recaser, is_in_capitals
from nmt_cli.translation.glossary import Glossary
from nmt_cli.translation.placeholders import restore, spans_in_order
from nmt_cli.translation.sentences import Draft, Source
from nmt_cli.translation.spelling import Respeller
from nmt_cli.vocabulary.marian import LANGUAGE_TAG

_WITHOUT_SPACES = {"zh", "ja", "yue", "lzh", "wuu"}  # between sentences


class Stretch(NamedTuple):
    """Where a sentence stands in its line, and its translation in the translated line."""

    source: slice
    target: slice


class Joined(NamedTuple):
    text: str
    score: float
    warning: str | None
    stretches: list[Stretch]


@dataclass
class Line:
    text: str
    sentences: list[Sentence] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    in_capitals: list[bool] = field(default_factory=list)
    start: int = 0  # after a multilingual model's language tag


class Lines:
    def __init__(self, model: Model) -> None:
        self.vocabulary, self.longest = model.vocabulary, model.experience.longest_source
        self.language, target = map(standard_code, model.languages)
        self.spaces_sentences = target not in _WITHOUT_SPACES
        self.recase = Recaser(model.vocabulary, self.language)
        self.respell = Respeller(model.vocabulary)
        names = enumerate(model.vocabulary.names)
        self.tags = {name: (piece,) for piece, name in names if LANGUAGE_TAG.fullmatch(name)}

    def split(self, text: str, number: int, glossary: Glossary | None) -> Line:
        if is_blank(text):
            return Line("")
        text = "\n".join(map(one_line, text.replace("\r\n", "\n").split("\n")))
        tag = LANGUAGE_TAG.match(text) if self.tags else None
        prefix = self.tags.get(tag[0], ()) if tag else ()
        line = Line(
            text, start=len(text) - len(text[tag.end() :].lstrip()) if tag and prefix else 0
        )
        line.sentences = Splitter(text, self.language, self._fits).sentences(line.start)
        for index, sentence in enumerate(line.sentences):
            marks, own = marks_for(sentence.spans), text[sentence.start : sentence.end]
            own = self.respell(replace_spans(own, marks, sentence.start) if marks else own)
            own = normalize_marked(own) if marks else normalize(own)
            line.in_capitals.append(in_capitals := is_in_capitals(own))
            recased = self.recase(own)
            # Terms are found by their case as it was written, so that needs the same offsets.
            written = own if len(own) == len(recased) else recased
            terms = glossary.find(written, in_capitals) if glossary else []
            line.sources.append(Source(recased, (number, index), marks, terms, prefix))
        return line

    def _fits(self, text: str) -> bool:
        if len(text) <= self.longest // 4:  # a character is at most four pieces
            return True
        if len(text) > 16 * self.longest:
            return False
        [pieces] = self.vocabulary.encode_as_is([normalize_marked(text)])
        if len(pieces) > self.longest:  # capitals are many pieces until they are recased
            [pieces] = self.vocabulary.encode_as_is([self.recase(normalize_marked(text))])
        return len(pieces) <= min(self.longest, MAX_POSITIONS - 3)

    def join(self, line: Line, drafts: Sequence[Draft]) -> Joined:
        parts: list[str] = []
        stretches, warnings = [], []
        done, length = line.start, 0
        for sentence, source, draft, in_capitals in zip(
            line.sentences, line.sources, drafts, line.in_capitals, strict=True
        ):
            between = line.text[done : sentence.start]
            if parts and between in ("", " "):
                between = " " * self.spaces_sentences
            text = draft.text.upper() if in_capitals else draft.text
            if source.marks:
                spans = spans_in_order(text, source.marks, strict=False)
                assert spans is not None
                text = restore(text, spans, line.text)
            if not text:
                text = line.text[sentence.start : sentence.end]
                warnings.append("the model wrote nothing for a sentence, which was copied")
            parts += [between, text]
            done, length = sentence.end, length + len(between) + len(text)
            stretches.append(
                Stretch(slice(sentence.start, done), slice(length - len(text), length))
            )
            warnings += filter(None, [draft.warning])
        if count := sum(sentence.is_fragment for sentence in line.sentences):
            warnings.insert(0, too_long(count))
        if self.tags and drafts and not line.start:
            some = ", ".join(list(self.tags)[:3])
            warnings.append(f"start the line with one of the model's language tags, such as {some}")
        text, score = "".join([*parts, line.text[done:]]), sum((d.score for d in drafts), 0.0)
        return Joined(text, score, "; ".join(dict.fromkeys(warnings)) or None, stretches)


def too_long(parts: int) -> str:
    return f"too long for the model, so it was translated in {parts:,} parts"


def choices(options: Sequence[Sequence[Draft]], count: int, sampled: bool) -> list[Sequence[Draft]]:
    """Ways to take one draft for each sentence: the best by their sum, or else sample by sample."""
    if not options:
        return [()] * (count if sampled else 1)
    if sampled or count == 1 or len(options) == 1:
        return list(zip(*options, strict=False))
    # Linked backwards, so that a long line is not copied again for each of its sentences.
    best: list[tuple[float, tuple]] = [(0.0, ())]
    for drafts in options:
        longer = ((score + d.score, (d, before)) for score, before in best for d in drafts)
        best = heapq.nlargest(count, longer, key=lambda each: each[0])
    return [_unlinked(links) for _, links in best]


def _unlinked(links: tuple) -> list[Draft]:
    drafts = []
    while links:
        draft, links = links
        drafts.append(draft)
    return drafts[::-1]
