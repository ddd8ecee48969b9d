import json
from pathlib import Path

from nmt_cli.data.dataset import Dataset


def test_batch_by_length_saves_its_plan(nmt, data):
    report = json.loads(
        nmt("batch-by-length", data, "--max-tokens", 200, "-o", "plan", "--json").out
    )
    plan = [json.loads(line) for line in Path("plan").read_text().splitlines()]
    assert len(plan) == report["batches"]
    assert sorted(pair for batch in plan for pair in batch["pairs"]) == list(
        range(len(Dataset(data).train))
    )
    assert sum(row["pairs"] for row in report["histogram"]) == report["pairs"]
