"""How `nmt run` chose its model, and what that model scored."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nmt_cli.errors import DamagedError
from nmt_cli.storage import Format, reading

PIPELINE_FORMAT = Format("nmt pipeline", 1, "pipeline.json")
RESULT_FORMAT = Format("nmt result", 1, "result.json")

# As `nmt score --json` prints them. With several directions they are the means, and "directions"
# holds the scores of each.
Scores = dict[str, Any]


@dataclass(frozen=True)
class Baseline:
    """What the model that was fine-tuned scores, with the same search on the same sets."""

    valid_bleu: float
    scores: Scores
    valid_score: float  # by the result's `metric`


@dataclass(frozen=True)
class PipelineResult:
    made_from: str  # such as "the best checkpoint, step-0001200"
    beam_size: int
    valid_bleu: float
    split: str  # of `scores`: "test" or, without a test set, "valid"
    scores: Scores
    step: int  # the run's last update then; a run that is extended leaves the result behind
    metric: str  # the run's `train.best_metric`
    valid_score: float  # by that metric
    before: Baseline | None = None

    @staticmethod
    def read(folder: Path) -> "PipelineResult | None":
        """Returns None where there is none to read. The next `nmt run` writes it anew."""
        try:
            fields = RESULT_FORMAT.read(folder)
            with reading(folder / RESULT_FORMAT.header):
                if before := fields["before"]:
                    fields["before"] = Baseline(**{"valid_score": before["valid_bleu"]} | before)
                # A result that names no metric was chosen by BLEU.
                by_bleu = {"metric": "bleu", "valid_score": fields["valid_bleu"]}
                return PipelineResult(**by_bleu | fields)
        except DamagedError:
            return None

    def write(self, folder: Path) -> None:
        RESULT_FORMAT.rewrite(folder, asdict(self))
