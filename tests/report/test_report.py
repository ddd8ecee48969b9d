import shutil
from pathlib import Path

import pytest
import torch

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.errors import NmtError
from nmt_cli.report.samples import make_samples, piece_labels
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import Direction, Directions, Prompt
from tests.support import BOS, CPU, EOS, quick_command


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


def test_a_direction_changes_the_maps_and_not_the_translations(trained):
    forced = tuple(trained.vocabulary.pieces(trained.vocabulary.encode(["Der Hund"])[0]))
    own, french, dutch = Languages("en", "de"), Languages("en", "fr"), Languages("nl", "de")
    directions = Directions.of(
        [Direction(own), Direction(french, Prompt((), forced)), Direction(dutch)]
    )
    model, sources = (
        trained.with_record(directions=directions).towards(own),
        [(own, "The cat sees a ball.")],
    )
    usual, other = (make_samples(model, "it", sources, None, each) for each in (None, french))
    assert other.translations == usual.translations
    assert other.attention["cross"]["rows"][: len(forced)] == piece_labels(forced)
    assert usual.attention["cross"]["rows"][: len(forced)] != piece_labels(forced)
    with pytest.raises(NmtError, match="Give one in nl with --sentence"):
        make_samples(model, "it", sources, None, dutch)


def test_a_direction_that_the_model_lacks_is_refused(nmt, unbroken):
    refusal = nmt("report", unbroken, "-l", "en-fr", "-o", "report.html", status=1)
    assert "does not translate en-fr" in refusal.err
