"""What to tell the user about a run's result, once it has trained."""

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.pipeline_result import Baseline, PipelineResult
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset

# A corpus with fewer pairs, on which a model stays below this BLEU, was too small for the job.
_FEW_PAIRS, _POOR_BLEU = 20_000, 15


def sum_up(run: Run, dataset: Dataset, reporter: Reporter) -> None:
    """Compares a fine-tuned model with its start, or says that a corpus was too small."""
    start, best = run.start(), run.best()
    if not best.validation:
        return
    if not start or not start.validation:
        if not best.state.parent:
            advise_on_small_corpus(dataset, best.validation.bleu, reporter)
    elif best.state.step == 0:
        _warn_of_no_gain(start.validation.bleu, reporter)
    else:
        reporter.note(
            f"Fine-tuning took greedy validation BLEU from {start.validation.bleu:.2f} to "
            f"{best.validation.bleu:.2f}, in {best.folder.name}."
        )


def compare_with_start(result: PipelineResult, before: Baseline, reporter: Reporter) -> None:
    if result.valid_bleu <= before.valid_bleu:
        _warn_of_no_gain(before.valid_bleu, reporter)
        return
    changes = f"validation BLEU from {before.valid_bleu:.2f} to {result.valid_bleu:.2f}"
    if result.split == "test":
        changes += (
            f", and test BLEU from {before.scores['bleu']:.2f} to {result.scores['bleu']:.2f}"
        )
    reporter.note(f"Fine-tuning took {changes}.")


def _warn_of_no_gain(bleu: float, reporter: Reporter) -> None:
    reporter.warn(
        f"Fine-tuning did not beat the starting model (validation BLEU {bleu:.2f}), so the result "
        "has its weights, unchanged.\nMore pairs may help, or a lower train.learning_rate."
    )


def advise_on_small_corpus(dataset: Dataset, bleu: float, reporter: Reporter) -> None:
    pairs = dataset.summary["train"]
    if pairs < _FEW_PAIRS and bleu < _POOR_BLEU:
        reporter.warn(
            f"Validation BLEU is only {bleu:.1f}, and {pairs:,} pairs are too few to train a good "
            "model from nothing. Fine-tune a published one:\n"
            "  nmt import google-t5/t5-small -o t5\n"
            f"  nmt run -l {dataset.languages} --from t5 --train CORPUS -o tuned\n"
            "That one translates English to German, French and Romanian. For other languages, "
            "import an OPUS-MT model or facebook/nllb-200-distilled-600M."
        )
