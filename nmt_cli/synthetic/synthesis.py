"""Makes the synthetic pairs within their share of the time, and adds them to the training."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.record import read_record, read_vocabulary
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import Recipe, Settings
from nmt_cli.data.dataset import DATA_FORMAT, Dataset
from nmt_cli.data.preparing import DataRequest, prepare
from nmt_cli.errors import NmtError
from nmt_cli.synthetic.collecting import collect
from nmt_cli.synthetic.folder import SyntheticFolder
from nmt_cli.synthetic.plan import Job, Plan
from nmt_cli.synthetic.translating import translate_job
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.processes import train_without_verdict
from nmt_cli.training.recipe_files import read_recipe
from nmt_cli.training.start import TrainRequest, fresh_start
from nmt_cli.training.warm_start import can_start_from
from nmt_cli.translation.translator import Translator

# Of --minutes: for the reverse model, and at most for that and the translating together.
_REVERSE_SHARE, _SYNTHETIC_SHARE = 0.3, 0.5
# With more synthetic pairs for each real one, a vocabulary from the real ones is too small.
_MOST_FOR_ONE_VOCABULARY = 10
_BOUNDS_AND_SEED = ("train.steps", "train.minutes", "train.seed")


class Synthesis:
    """`training` is what the user asked for. Its minutes are for all the work together."""

    def __init__(self, plan: Plan, training: TrainRequest, folder: SyntheticFolder) -> None:
        self._plan, self._training, self._folder = plan, training, folder
        settings = {} if training.recipe == "auto" else read_recipe(training.recipe)
        self._settings = settings = settings | training.overrides
        self._minutes: float = settings.get("train.minutes", 0)
        self._weights = tuple(settings.get("train.corpus_weights", ()))
        count = len(plan.data.train) + len(plan.jobs)
        if self._weights and len(self._weights) != count:
            raise NmtError(
                f"train.corpus_weights needs {count} weights here: one for each --train, and "
                f"then for {', '.join(job.name for job in plan.jobs)}."
            )

    def create(self, ranks: Ranks, reporter: Reporter) -> None:
        """Fills the folder, and checks as far as it can that training will start."""
        collect(self._plan, self._folder.path, self._training.hardware.threads, reporter)
        if self._plan.data.train:
            training = self._reverse_training()
            if not self._plan.trains_reverse_model:
                overrides = self._training.overrides | {"train.corpus_weights": ()}
                training = replace(self._training, overrides=overrides)
            fresh_start(training, Dataset(self._folder.real_data), ranks, SILENT)

    def prepare_training(self, reporter: Reporter) -> TrainRequest:
        """Goes on from what is there until the data is prepared, and returns how to train on it."""
        self._make_pairs(reporter)
        output, threads = self._training.data, self._training.hardware.threads
        dataset = prepare(self._all_corpora(), output, threads=threads, reporter=reporter)
        return self._final_training(dataset, reporter)

    def _make_pairs(self, reporter: Reporter) -> None:
        plan, folder = self._plan, self._folder
        has_begun = any(folder.progress(job).done for job in plan.jobs)
        if plan.trains_reverse_model and not has_begun:
            reporter.note("First, a model for the reverse direction learns from the real pairs.")
            train_without_verdict(self._reverse_training(), reporter)
        for job in plan.jobs:
            if not folder.progress(job).is_over:
                self._translate(job, reporter)
            progress = folder.progress(job)
            if progress.done < progress.total:
                reporter.warn(
                    f"There was time to translate only {progress.done:,} of {progress.total:,} "
                    f"sentences {job.direction}. For more, start anew with more --minutes."
                )

    def _all_corpora(self) -> DataRequest:
        plan, folder = self._plan, self._folder
        train = (*plan.data.train, *map(folder.corpus, plan.jobs))
        data = replace(plan.data, train=train, valid=folder.validation_sets(plan))
        if model := self._warm_start():
            vocabulary = read_vocabulary(model, *read_record(model))
            data = replace(data, vocabulary=vocabulary, vocab_size=None)
        return data

    def _final_training(self, dataset: Dataset, reporter: Reporter) -> TrainRequest:
        data = self._plan.data
        if not data.train and len(data.valid) < len(data.directions):
            reporter.note(
                "The validation set is held out of the synthetic pairs, so its scores show how "
                "close the model comes to its teacher. Give --valid to measure its quality."
            )
        weights = self._weights or self._stored_weights() or self._balance(dataset)
        changes: Settings = {"train.corpus_weights": weights}
        if self._minutes:
            spent = self._seconds_spent(self._plan.jobs) / 60
            left = max(self._minutes - spent, (1 - _SYNTHETIC_SHARE) * self._minutes)
            changes["train.minutes"] = _rounded(left)
            reporter.note(
                f"Making the synthetic pairs took {_rounded(spent):g} of {self._minutes:g} minutes."
            )
        overrides = self._training.overrides | changes
        return replace(self._training, overrides=overrides, warm_start=self._warm_start())

    def _reverse_training(self) -> TrainRequest:
        recipe, overrides = self._training.recipe, dict(self._training.overrides)
        if self._training.parent:  # Settings for fine-tuning would not train a model from nothing.
            recipe = "auto"
            overrides = {key: overrides[key] for key in _BOUNDS_AND_SEED if key in overrides}
        if steps := overrides.get("train.steps"):
            overrides["train.steps"] = math.ceil(steps / 2)
        if self._minutes:
            overrides["train.minutes"] = _rounded(_REVERSE_SHARE * self._minutes)
        if self._weights:
            real = self._weights[: len(self._plan.data.train)]
            overrides["train.corpus_weights"] = real if any(real) else ()
        return replace(
            self._training,
            data=self._folder.real_data,
            output=self._folder.reverse_run,
            recipe=recipe,
            overrides=overrides,
            parent=None,
            force=False,
        )

    def _reverse_model(self) -> Path:
        return Run(self._folder.reverse_run).best().folder

    def _translate(self, job: Job, reporter: Reporter) -> None:
        model, device = job.teacher or self._reverse_model(), self._training.hardware.device
        reporter.note(f"Translating {job.direction} with {model}, to make pairs for {job.serves}.")
        translator = Translator.load(model, languages=job.direction, device=device)
        translate = partial(translator.translate, fast=True)
        translate_job(self._folder, job, translate, self._seconds_for(job), reporter)

    def _seconds_for(self, job: Job) -> float:
        """The jobs that are still to do share equally what is left."""
        if not self._minutes:
            return math.inf
        jobs, seconds = self._plan.jobs, 60 * self._minutes
        before = jobs[: jobs.index(job)]
        left = _SYNTHETIC_SHARE * seconds - self._seconds_spent(before)
        least = 0.01 * seconds  # Nothing may be left, as when --minutes has been lowered.
        return max(least, left) / (len(jobs) - len(before))

    def _seconds_spent(self, jobs: Sequence[Job]) -> float:
        """Counts the reverse model's training and these jobs' translating."""
        checkpoints = Run(self._folder.reverse_run).checkpoints()
        reverse = checkpoints[-1].state.seconds if checkpoints else 0
        return reverse + sum(self._folder.progress(job).seconds for job in jobs)

    def _warm_start(self) -> Path | None:
        """Returns the model whose vocabulary and weights the final one starts with, if any."""
        if self._training.parent:
            return None
        if self._is_cut_from_teacher():
            return self._plan.teacher
        if self._plan.trains_reverse_model and self._has_enough_real_pairs():
            # It knows the words of both sides, and which of them translate each other.
            return self._reverse_model()
        return None

    def _is_cut_from_teacher(self) -> bool:
        teacher, data = self._plan.teacher, self._training.data
        if not teacher or self._plan.data.vocab_size:
            return False
        if DATA_FORMAT.is_in(data):  # The choice stands, since a run can go on without --recipe.
            vocabulary = read_record(teacher)[1].vocabulary_sha256
            return bool(Dataset(data).request.get("--vocab-from") == vocabulary)
        if self._training.recipe == "auto":  # It chooses a shape only once the data is prepared.
            return False
        return can_start_from(teacher, Recipe.from_settings(self._settings).model)

    def _has_enough_real_pairs(self) -> bool:
        real = int(Dataset(self._folder.real_data).summary["train"])
        synthetic = sum(self._folder.progress(job).done for job in self._plan.jobs)
        return synthetic <= _MOST_FOR_ONE_VOCABULARY * real

    def _stored_weights(self) -> tuple[float, ...]:
        """A run cannot change its weights, so one that goes on need not be given them again."""
        checkpoints = Run(self._training.output / "run").checkpoints()
        return checkpoints[-1].state.recipe.train.corpus_weights if checkpoints else ()

    def _balance(self, dataset: Dataset) -> tuple[float, ...]:
        """Repeats the real pairs, so that many synthetic ones do not drown them."""
        sizes, count = dataset.summary["corpus_sizes"], len(self._plan.data.train)
        real, synthetic = sum(sizes[:count]), sum(sizes[count:])
        weight = round(math.sqrt(max(1, synthetic / max(1, real))), 1)
        return (weight,) * count + (1,) * len(self._plan.jobs)


def _rounded(minutes: float) -> float:
    return float(f"{minutes:.3g}")
