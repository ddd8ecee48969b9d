"""What to tell the user about a run's result, once it has trained."""

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.pipeline_result import Baseline, PipelineResult
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.validation_metrics import BestMetric
from nmt_cli.data.dataset import Dataset

# A corpus with fewer pairs, on which a model stays below this BLEU, was too small for the job.
_FEW_PAIRS, _POOR_BLEU = 20_000, 15
_DIRECTIONS_OF_T5 = {"en-de", "en-fr", "en-ro"}


def sum_up(run: Run, dataset: Dataset, reporter: Reporter) -> None:
    """Compares a fine-tuned model with its start, or says that a corpus was too small."""
    start, best = run.start(), run.best()
    if not best.validation:
        return
    if not start or not start.validation:
        if not best.state.parent:
            advise_on_small_corpus(dataset, best.validation.bleu, reporter)
        return
    metric = best.state.metric
    if best.state.step == 0:
        _warn_of_no_gain(metric, metric.of(start.validation), reporter)
    else:
        change = _change(metric, metric.of(start.validation), metric.of(best.validation))
        search = "" if metric.name == "loss" else "greedy "
        reporter.note(f"Fine-tuning took {search}validation {change}, in {best.folder.name}.")


def compare_with_start(result: PipelineResult, before: Baseline, reporter: Reporter) -> None:
    metric = BestMetric(result.metric)
    if not metric.is_better(result.valid_score, before.valid_score):
        _warn_of_no_gain(metric, before.valid_score, reporter)
        return
    changes = f"validation {_change(metric, before.valid_score, result.valid_score)}"
    if result.split == "test":
        name = metric.name if metric.name in result.scores else "bleu"  # A test set has no loss.
        change = _change(BestMetric(name), float(before.scores[name]), float(result.scores[name]))
        changes += f", and test {change}"
    reporter.note(f"Fine-tuning took {changes}.")


def _change(metric: BestMetric, before: float, after: float) -> str:
    return f"{metric.title} from {metric.show(before)} to {metric.show(after)}"


def _warn_of_no_gain(metric: BestMetric, score: float, reporter: Reporter) -> None:
    reporter.warn(
        f"Fine-tuning did not beat the starting model (validation {metric.title} "
        f"{metric.show(score)}), so the result has its weights, unchanged.\n"
        "More pairs may help, or a lower train.learning_rate."
    )


def advise_on_small_corpus(dataset: Dataset, bleu: float, reporter: Reporter) -> None:
    pairs, directions = dataset.summary["train"], list(map(str, dataset.all_languages))
    if pairs >= _FEW_PAIRS or bleu >= _POOR_BLEU:
        return
    name, folder, remark = "google-t5/t5-small", "t5", ""
    if not _DIRECTIONS_OF_T5.issuperset(directions):
        name, folder = "facebook/nllb-200-distilled-600M", "nllb"
        remark = (
            "\nThat one has 200 languages and can learn more, but it needs 8 GB of memory and "
            "allows no commercial use. An OPUS-MT model is far smaller, if one has your languages."
        )
    reporter.warn(
        f"Validation BLEU is only {bleu:.1f}, and {pairs:,} pairs are too few to train a good "
        "model from nothing. Fine-tune a published one:\n"
        f"  nmt import {name} -o {folder}\n"
        f"  nmt run -l {','.join(directions)} --from {folder} --train CORPUS -o tuned{remark}"
    )
