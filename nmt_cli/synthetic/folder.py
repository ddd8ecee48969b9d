"""The folder `synthetic` of `nmt run`: the sentences, their translations and the reverse model."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from nmt_cli.data.corpus import Corpus
from nmt_cli.data.dataset import text_files
from nmt_cli.data.matching import Serving
from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, reading
from nmt_cli.synthetic.plan import Job, Plan
from nmt_cli.text.languages import Languages
from nmt_cli.typed_json import from_json

SYNTHETIC_FORMAT = Format("nmt synthetic", 1, "synthetic.json")


@dataclass
class JobProgress:
    """What counts as done. Anything more in the corpus's files is from a part that was cut off."""

    total: int  # sentences
    done: int = 0
    text_bytes: int = 0
    translation_bytes: int = 0
    seconds: float = 0
    is_over: bool = False  # The sentences or the time have run out.


class SyntheticFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.real_data = path / "real-data"  # reversed, if there is a reverse model
        self.reverse_run = path / "reverse-run"

    def check_made_for(self, plan: Plan | None) -> None:
        """Refuses to go on with synthetic text that another request made, or did not make."""
        stored: dict[str, Any] = {}
        if SYNTHETIC_FORMAT.is_in(self.path):
            with reading(self.path / SYNTHETIC_FORMAT.header):
                stored = dict(SYNTHETIC_FORMAT.read(self.path)["request"])
        asked = plan.identity() if plan else {}
        if stored and asked:
            changed = [key for key in asked if key in stored and stored[key] != asked[key]]
        else:
            changed = [key for key in ("--mono", "--teacher") if stored.get(key) or asked.get(key)]
        if changed:
            raise NmtError(
                f"{self.path.parent} was made with a different {' and '.join(changed)}.\n"
                "A file counts as different once it is edited. "
                "Choose another output folder, or delete this one's work with --force."
            )

    def sentences(self, job: Job) -> Path:
        return self.path / f"{job.name}.input.txt"

    def side(self, job: Job, language: str) -> Path:
        return self.path / f"{job.name}.{language}"

    def corpus(self, job: Job) -> Serving:
        files = tuple(self.side(job, language) for language in job.serves)
        return {job.serves: Corpus(str(self.path / job.name), files, job.serves)}

    def validation_sets(self, plan: Plan) -> Serving:
        """The user's, and for any other direction the pairs that `real_data` held out."""
        if not plan.data.train:
            return plan.data.valid
        sets, has_several = {}, len(plan.data.directions) > 1
        for direction in plan.data.directions:
            languages = direction.languages
            stored: Languages = languages.reversed() if plan.trains_reverse_model else languages
            files = tuple(
                self.real_data / name for name in text_files("valid", stored, has_several)
            )
            name = "The validation set from --train"
            sets[languages] = Corpus(name, files, stored, is_reversed=stored != languages)
        return sets | plan.data.valid

    def progress(self, job: Job) -> JobProgress:
        stored = _progress_format(job)
        with reading(self.path / stored.header):
            return from_json(JobProgress, stored.read(self.path), "")

    def save_progress(self, job: Job, progress: JobProgress) -> None:
        _progress_format(job).rewrite(self.path, asdict(progress))


def _progress_format(job: Job) -> Format:
    return Format("nmt synthetic progress", 1, f"{job.name}.progress.json")
