"""`nmt score`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.text.languages import Languages, LanguagesLike
from nmt_cli.text.lines import checked_lines


def score(
    outputs: Sequence[str] | Mapping[str, Sequence[str]],
    *references: Sequence[str],
    languages: LanguagesLike | None = None,
    lowercase: bool = False,
    metrics: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """Scores lists of lines, one output or several by name, as `nmt score --json` would."""
    from nmt_cli.scoring.metrics import score as score_texts
    from nmt_cli.scoring.texts import Text

    named = outputs if isinstance(outputs, Mapping) else {"output": outputs}
    if not named or not references:
        raise NmtError("Scoring takes at least one output and one reference.")
    for reference in references:
        if isinstance(reference, list) and any(isinstance(line, list) for line in reference):
            raise NmtError(
                "Give each reference as an argument of its own: score(output, *references)."
            )
    return score_texts(
        [Text(name, checked_lines(lines)) for name, lines in named.items()],
        [Text(f"reference {n}", checked_lines(r)) for n, r in enumerate(references, 1)],
        Languages.parse(languages).target if languages else None,
        lowercase,
        [metrics] if isinstance(metrics, str) else metrics,
        reporter,
    )


def score_files(
    outputs: Sequence[Path],
    *,
    references: Sequence[Path],
    test_set: str | None,
    languages: Languages | None,
    lowercase: bool,
    metrics: Sequence[str],
    details: bool,
    encoding: str,
    reporter: Reporter,
) -> list[dict[str, Any]]:
    """Returns what `nmt score --json` prints."""
    if bool(references) == bool(test_set):
        raise OptionError("Give either -r REFERENCE or -t TEST_SET.")
    if test_set and not languages:
        raise OptionError("-t needs the languages, such as -l en-de.")

    from nmt_cli.scoring import comparison
    from nmt_cli.scoring.metrics import score as score_texts
    from nmt_cli.scoring.named_sets import named_test_set
    from nmt_cli.scoring.texts import read_outputs, read_references

    language = languages.target if languages else None
    texts = [text for path in outputs for text in read_outputs(path, encoding, language)]
    if test_set and languages:
        wanted = named_test_set(test_set, languages)
    else:
        wanted = [text for path in references for text in read_references(path, encoding, language)]
    results = score_texts(texts, wanted, language, lowercase, metrics, reporter)
    if details:
        more = comparison.details(texts, wanted, language, lowercase)
        results = [result | fields for result, fields in zip(results, more, strict=True)]
    return results
