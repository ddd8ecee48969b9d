"""Every command as a function, which takes its options as keywords.

They print nothing, and raise `NmtError`. Each imports torch only once it needs it. Those that
`nmt_cli.__all__` names are public.
"""

from nmt_cli.api.data import batch_by_length, preprocess
from nmt_cli.api.models import average_checkpoints, export_model, import_model, info
from nmt_cli.api.scoring import score, score_files
from nmt_cli.api.serving import serve
from nmt_cli.api.training import report, run, train
from nmt_cli.api.translating import rescore, translate

__all__ = [
    "average_checkpoints",
    "batch_by_length",
    "export_model",
    "import_model",
    "info",
    "preprocess",
    "report",
    "rescore",
    "run",
    "score",
    "score_files",
    "serve",
    "train",
    "translate",
]
