"""In what the runs differ: their settings, and the sets that they were scored on."""

from collections.abc import Sequence
from typing import Any

from nmt_cli.report.runs import RunSummary

_UNKNOWN = "not recorded"


def settings_by_name(runs: Sequence[RunSummary]) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Returns the settings that differ, with each run's value, and those that all runs share."""
    of_runs = [_circumstances(run) | run.settings for run in runs]
    differing, shared = {}, {}
    for name in of_runs[0]:
        values = [settings[name] for settings in of_runs]
        if all(value == values[0] for value in values):
            shared[name] = values[0]
        else:
            differing[name] = values
    return differing, shared


def _circumstances(run: RunSummary) -> dict[str, Any]:
    """These are not in the recipe, but they change the result as much."""
    if run.status is None:
        return dict.fromkeys(["parent model", "precision", "device", "processes"], _UNKNOWN)
    return {
        "parent model": run.status.parent or "none",
        "precision": run.status.precision,
        "device": run.status.device,
        "processes": run.status.processes,
    }


def setting_text(value: Any) -> str:
    """Equal values read alike, whether they were stored as 0 or as 0.0."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(setting_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)


def by_validation_set(runs: Sequence[RunSummary]) -> list[list[RunSummary]]:
    groups: list[list[RunSummary]] = []
    for run in runs:
        for group in groups:
            if all(_share_validation_set(run, other) for other in group):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _share_validation_set(first: RunSummary, second: RunSummary) -> bool:
    if first.validation_digest and second.validation_digest:
        return first.validation_digest == second.validation_digest
    # Before its first checkpoint, a run knows only the size of the set and a few of its pairs.
    return all(first.data[key] == second.data[key] for key in ("valid", "samples"))


def caveats(runs: Sequence[RunSummary]) -> list[str]:
    """Says which of the figures that stand side by side cannot be compared."""
    found = []
    if len(by_validation_set(runs)) > 1:
        found.append(
            "These runs have different validation sets. "
            "Compare validation BLEU and loss only between runs of the same set."
        )
    final_models = [run.final_model for run in runs if run.final_model]
    if len({model.test_references for model in final_models if model.test_references}) > 1:
        found.append("These runs have different test sets, so not all test scores are comparable.")
    if len({run.samples.vocabulary_digest for run in runs if run.samples}) > 1:
        found.append(
            "These runs have different vocabularies. "
            "Loss and speed are counted per token, so they are not comparable."
        )
    return found
