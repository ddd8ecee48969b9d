import json
import shutil
from pathlib import Path

import pytest
import torch

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.decoding.forced import ForcedPass
from tests.support import BOS, CPU, EOS, STORED, quick_command

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_the_first_layer_s_map_is_the_formula(trained):
    source, target = trained.vocabulary.encode(["The dog sees a ball.", "Der Hund"])
    maps = ForcedPass([trained], CPU, torch.float32).attention_maps((source, target))
    model, seen = trained.transformer(), []
    product = model.encoder[0].self_attention.sublayer.w_qkv
    product.register_forward_hook(lambda module, inputs, output: seen.append(output.detach()))
    model(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))
    queries, keys, _ = seen[0][0].unflatten(1, (3, 2, 16)).permute(1, 2, 0, 3)
    assert maps.encoder[0] == pytest.approx((queries @ keys.mT / 4).softmax(2).numpy(), abs=1e-5)
    assert not torch.from_numpy(maps.decoder).triu(1).any()
    assert maps.cross.shape == (2, 2, len(target) + 1, len(source) + 1)


def test_in_a_browser_it_compares_runs_offline_and_text_stays_text(nmt, page, unbroken):
    header = Path(shutil.copytree(STORED / "run", "<i>old"), "run.json")
    content = json.loads(header.read_text())
    content["data"]["samples"][0] = [MARKUP, MARKUP]
    content["data"]["dropped"]["empty"] = 1
    pair = {"corpus": f'">{MARKUP}', "line": 3, "source": MARKUP, "target": ""}
    content["data"]["dropped_pairs"] = {"empty": [pair]}
    header.write_text(json.dumps(content))
    nmt("report", "<i>old", unbroken, "-o", "report.html", "--sentence", "A dog </script>")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := Path("report.html").resolve().as_uri())
    assert requests == [address]
    assert page.locator("img, i").count() == 0
    assert page.get_by_text(MARKUP).count() >= 3
    assert page.locator("svg").count() == 4
    assert page.locator("svg").last.locator("polyline").count() == 2
    assert page.get_by_role("row", name="model.d_model 32 16").count() == 1
    assert not page.get_by_text("train.seed").is_visible()
    page.get_by_label("Kind of attention").select_option("encoder")
    page.get_by_label("layer 1, head 2").click()
    rows = page.locator("#map tr")
    assert rows.first.inner_text().split()[:2] == ["A", "dog"]
    titles = [cell.get_attribute("title") for cell in rows.nth(2).locator("td").all()]
    assert sum(float(title.split(": ")[-1]) for title in titles) == pytest.approx(1, abs=0.06)


def test_a_run_that_has_only_begun_gets_a_report(nmt, unbroken):
    shutil.copytree(unbroken, "run", ignore=shutil.ignore_patterns("step-*"))
    log = Path("run/log.jsonl")
    log.write_text(log.read_text().splitlines(keepends=True)[0] + '{"event": "upd')
    with Run(Path("run")).claim():
        assert "no translations" in nmt("report", "run", "-o", "report.html").err
    assert "Learning rate" in Path("report.html").read_text(encoding="utf-8")


def test_tensorboard_gets_the_log_s_figures(nmt, data):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    nmt(*quick_command(data, "run", {"train.steps": 10}, "--tensorboard"))
    board = events.EventAccumulator("run/tensorboard").Reload().Scalars("validation/loss")
    log = {e["step"]: e["loss"] for e in Run(Path("run")).log() if e["event"] == "validation"}
    assert {event.step: event.value for event in board} == pytest.approx(log)
    assert len(log) == 2
