"""A model's translations of the held-out text, and their scores, in each direction."""

from pathlib import Path
from statistics import fmean

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.pipeline_result import Scores
from nmt_cli.data.dataset import Dataset, text_prefix
from nmt_cli.scoring.metrics import score
from nmt_cli.scoring.texts import Text
from nmt_cli.text.languages import Languages, listed
from nmt_cli.text.lines import write_lines
from nmt_cli.translation.translator import Translator, towards

Translations = dict[Languages, list[str]]


class Evaluation:
    """Uses the test sets or, if there is none, the validation sets. Its files go in `folder`."""

    def __init__(
        self, dataset: Dataset, folder: Path, device: torch.device, precision: str
    ) -> None:
        self.split = "test" if dataset.summary["test"] else "valid"
        self._dataset, self._folder = dataset, folder
        self._device, self._precision = device, precision
        self._texts = {
            languages: dataset.text(self.split, languages)
            for languages in dataset.all_languages
            if dataset.summary_of(languages)[self.split]
        }

    def translate(self, model: Model) -> Translations:
        first = Translator([model.towards(next(iter(self._texts)))], self._device, self._precision)
        return {
            languages: towards(first, languages).translate(sources)
            for languages, (sources, _) in self._texts.items()
        }

    def save(self, translations: Translations) -> None:
        for languages, lines in translations.items():
            write_lines(self._output_file(languages), lines)

    def score(self, translations: Translations, reporter: Reporter = SILENT) -> Scores:
        by_direction = {}
        for languages, (_, references) in self._texts.items():
            output = Text(str(self._output_file(languages)), translations[languages])
            reference = Text(f"The {self.split} set", references)
            [scores] = score([output], [reference], languages.target, reporter=reporter)
            by_direction[str(languages)] = scores
        if not self._dataset.has_several_directions:
            return scores
        if unscored := [each for each in self._dataset.all_languages if each not in self._texts]:
            reporter.note(f"The scores leave out {listed(unscored)}, which no --test serves.")
        means = {n: fmean(each[n] for each in by_direction.values()) for n in ("bleu", "chrf")}
        return {"name": "mean", **means, "directions": by_direction}

    def _output_file(self, languages: Languages) -> Path:
        prefix = text_prefix(self.split, languages, self._dataset.has_several_directions)
        return self._folder / f"{prefix}.output.{languages.target}"
