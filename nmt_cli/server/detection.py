"""Which of the served languages a text is in."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from nmt_cli.errors import NmtError
from nmt_cli.text.language_codes import closest_code
from nmt_cli.text.languages import english_name
from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import read_plain_text

SAMPLE_CHARACTERS = 2_000  # The start of a text is enough to tell its language.
_SURE = 0.9  # A language with this probability is worth a warning, if it is no candidate.


class Detection(NamedTuple):
    language: str
    confidence: float  # It is the probability in percent, among all languages that are known.
    warnings: tuple[str, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {"confidence": self.confidence, "language": self.language}


def detect(text: str, candidates: Sequence[str]) -> Detection:
    """Chooses among the candidates, and keeps their spelling. Without a letter, the first wins."""
    sample = without_spans([read_plain_text(text[:SAMPLE_CHARACTERS])])
    if not any(map(str.isalpha, sample)):
        return Detection(candidates[0], 0.0)
    ranking, by_label = _identifier().rank(sample), _by_label(tuple(candidates))
    likeliest, its_probability = ranking[0]
    for label, probability in ranking:
        if label in by_label:
            language, warnings = by_label[label], []
            if label != likeliest and its_probability >= _SURE:
                seen, taken = english_name(likeliest), english_name(language)
                warnings.append(f"the text seems to be in {seen}, but was read as {taken}")
            return Detection(language, round(100 * probability, 1), tuple(warnings))
    raise NmtError(f"None of {', '.join(candidates)} can be detected. Name the source")


def without_spans(segments: Iterable[Segment]) -> str:
    """Returns the first words. Tags, addresses and placeholders would all count as English."""
    sample = ""
    for segment in segments:
        sample += " ".join(part for part in segment.parts() if isinstance(part, str)) + " "
        if len(sample) >= SAMPLE_CHARACTERS:
            break
    return sample


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def _by_label(candidates: tuple[str, ...]) -> dict[str, str]:
    """Maps the identifier's names for languages to the codes that the models have for them."""
    codes = {label: closest_code(label, candidates) for label in _identifier().nb_classes}
    return {label: code for label, code in codes.items() if code}
