"""The work of /translate: from texts or HTML to translations, alternatives and warnings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nmt_cli.documents.choice import read_document
from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.input_file import InputFile
from nmt_cli.errors import NmtError
from nmt_cli.server.detection import Detection, detect, without_spans
from nmt_cli.server.routing import AUTO, Router
from nmt_cli.text.languages import Languages
from nmt_cli.translation.documents import translate_document
from nmt_cli.translation.scheduling import Schedule
from nmt_cli.translation.translator import Translator, scheduled_by

_NOT_YET_DETECTED = Detection(AUTO, 0)


@dataclass
class Answer:
    text: str
    warnings: list[str]
    alternatives: list[str] = field(default_factory=list)
    detection: Detection = _NOT_YET_DETECTED


@dataclass(frozen=True)
class TextRequest:
    router: Router
    texts: list[str]
    source: str
    target: str
    is_html: bool = False
    alternatives: int = 0

    @property
    def characters(self) -> int:
        """An empty text counts too, or a list of them would cost nothing."""
        return sum(len(text) + 1 for text in self.texts)

    def answer(self, schedule: Schedule) -> list[Answer]:
        """Each text's language is detected by itself, so a list may need several directions."""
        detections = self._detections()
        numbers_by_source = defaultdict(list)
        for number, detection in enumerate(detections):
            numbers_by_source[detection.language].append(number)
        answers = {}
        for source, numbers in numbers_by_source.items():
            translator = scheduled_by(self.router.translator_for(source, self.target), schedule)
            found = self._translate(translator, [self.texts[number] for number in numbers])
            for number, answer in zip(numbers, found, strict=True):
                answer.detection = detections[number]
                answer.warnings[:0] = detections[number].warnings
                answers[number] = answer
        return [answers[number] for number in range(len(self.texts))]

    def _detections(self) -> list[Detection]:
        """Where only one source fits, nothing is detected, and the confidence is 0."""
        sources = self.router.sources_for(self.source, self.target)
        if self.source != AUTO or len(sources) == 1:
            return [Detection(sources[0], 0)] * len(self.texts)
        samples = list(self.texts)
        if self.is_html:
            for number, page in _Pages(self.texts, Languages(sources[0], self.target)).read.items():
                samples[number] = without_spans(unit.segment for unit in page.units)
        return [detect(sample, sources) for sample in samples]

    def _translate(self, translator: Translator, texts: list[str]) -> list[Answer]:
        options = self.router.options_for(translator.languages)
        translate = _translate_html if self.is_html else _translate_plain
        answers = translate(translator, texts, options)
        if self.alternatives:
            options = _with_escaped_terms(options) if self.is_html else options
            # They get a search of their own, since a wider one may find another best translation.
            found = translator.translate_in_detail(texts, n_best=self.alternatives + 1, **options)
            for answer, best in zip(answers, found, strict=True):
                distinct = dict.fromkeys(each.text for each in best.n_best or ())
                others = [text for text in distinct if text != answer.text]
                answer.alternatives = others[: self.alternatives]
        return answers


def _translate_plain(
    translator: Translator, texts: list[str], options: Mapping[str, Any]
) -> list[Answer]:
    found = translator.translate_in_detail(texts, **options)
    return [Answer(each.text, [each.warning] if each.warning else []) for each in found]


def _translate_html(
    translator: Translator, texts: list[str], options: Mapping[str, Any]
) -> list[Answer]:
    """Clients cut HTML anywhere, so what the parser refuses is still translated, as plain text."""
    pages = _Pages(texts, translator.languages)
    translate_document(translator, pages, "html", options)
    answers = pages.answers
    refused = [texts[number] for number in pages.refused]
    as_plain = _translate_plain(translator, refused, _with_escaped_terms(options))
    for (number, reason), answer in zip(pages.refused.items(), as_plain, strict=True):
        answer.warnings.insert(0, f"it was read as plain text, and not as HTML ({reason})")
        answers[number] = answer
    return [answers[number] for number in range(len(texts))]


def _with_escaped_terms(options: Mapping[str, Any]) -> Mapping[str, Any]:
    glossary = options.get("glossary")
    return {**options, "glossary": glossary.escaped} if glossary else options


class _Pages(Document):
    """Several pages or fragments of HTML as one document, so that they share their batches."""

    def __init__(self, texts: Sequence[str], languages: Languages) -> None:
        super().__init__(InputFile("q", b""), languages)
        # The keys are the numbers of the texts.
        self.read: dict[int, Document] = {}
        self.refused: dict[int, str] = {}
        self.answers: dict[int, Answer] = {}
        for number, text in enumerate(texts):
            try:
                self.read[number] = read_document(InputFile("q", text.encode()), "html", languages)
            except NmtError as error:
                self.refused[number] = str(error).splitlines()[0]
        self.units = [unit for page in self.read.values() for unit in page.units]

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        """Writes each page into `answers`, since together they make no file."""
        for number, page in self.read.items():
            warnings = [warning for unit in page.units for warning in targets[unit].warnings]
            text = page.write(targets).decode()
            self.answers[number] = Answer(text, list(dict.fromkeys(warnings)))
        return b""
