"""The report in a real browser."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.pipeline_result import RESULT_FORMAT
from nmt_cli.checkpoint.run_status import STATUS_FORMAT, RunStatus
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.data.preparing import DataRequest
from nmt_cli.errors import StoppedError
from nmt_cli.pipeline import run_pipeline
from nmt_cli.report.page import render, write_report
from nmt_cli.report.runs import read_run
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import write_lines
from nmt_cli.training.processes import train
from nmt_cli.training.validation import Validator
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Direction
from tests.support import CPU, STORED, quick_request

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "</script><img src=x onerror=alert(1)>"
PRINTED_WIDTH = 703  # in pixels: A4, less the page's margins


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def released():
    """Its sentence is long, and has a letter that the vocabulary spells in bytes."""
    sentence = "The café" + " and the dog" * 13
    return replace(read_run(STORED / "run", sentence, SILENT), name="released")


@pytest.fixture(scope="module")
def recent(unbroken):
    return replace(read_run(unbroken, None, SILENT), name="recent")


def show(page, runs):
    Path("report.html").write_text(render(runs), encoding="utf-8")
    visit(page, "report.html")


def visit(page, file):
    page.goto(Path(file).resolve().as_uri())


def report_on(page, *paths):
    write_report(list(map(Path, paths)), Path("report.html"))
    visit(page, "report.html")


def summary_of(page):
    """Returns the first run's cells by their headings."""
    rows = page.locator("#summary tr")
    headings, cells = (rows.nth(row).locator("th, td").all_inner_texts() for row in (1, 2))
    return dict(zip(headings, (" ".join(cell.split()) for cell in cells), strict=True))


def setting(page, name):
    rows = page.locator("#settings").locator("li, tr").all_inner_texts()
    [words] = [row.split() for row in rows if row.split()[:1] == [name]]
    return words


def first_translation(page):
    source, _, translation = page.locator("#translations dl").first.locator("dd").all_inner_texts()
    return source, translation


def test_it_compares_runs_offline_and_text_stays_text(nmt, page, unbroken):
    header = Path(shutil.copytree(STORED / "run", "<i>old"), "run.json")
    content = json.loads(header.read_text())
    content["data"]["samples"][0] = [MARKUP, MARKUP]
    content["data"]["dropped"]["empty"] = 1
    pair = {"corpus": f"corpus/{MARKUP}.tsv", "line": 3, "source": MARKUP, "target": ""}
    content["data"]["dropped_pairs"] = {"empty": [pair]}
    header.write_text(json.dumps(content))
    nmt("report", "<i>old", unbroken, "-o", "report.html", "--sentence", "A dog </script>")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, "report.html")
    assert requests == [page.url]
    assert page.locator("img, i").count() == 0
    assert page.get_by_text(MARKUP).count() >= 3
    assert page.locator("#data").get_by_text(pair["corpus"]).is_visible()
    assert page.locator("figure").count() == 4
    assert page.locator("figure").last.locator("polyline").count() == 2
    assert setting(page, "model.d_model") == ["model.d_model", "32", "16"]
    page.get_by_label("Kind of attention").select_option("encoder")
    page.get_by_label("layer 1, head 2").click()
    rows = page.locator("#map tr")
    assert rows.first.inner_text().split()[:2] == ["A", "dog"]
    titles = [cell.get_attribute("title") for cell in rows.nth(2).locator("td").all()]
    assert sum(float(title.split(": ")[-1]) for title in titles) == pytest.approx(1, abs=0.06)


def test_a_released_run_has_a_state_a_date_and_a_named_checkpoint(page, released):
    show(page, [released])
    summary = summary_of(page)
    assert re.fullmatch(r"finished 20\d\d-\d\d-\d\d \d\d:\d\d UTC", summary["state"])
    assert summary["greedy BLEU"] == "86.78"
    assert "test BLEU" not in summary
    for section in ("#attention", "#translations"):
        expect(page.locator(section)).to_contain_text("by the best checkpoint, step-0001200")
    assert setting(page, "precision") == ["precision", "not", "recorded"]


def test_a_released_run_that_was_extended_does_not_claim_to_be_finished(page):
    with Path(shutil.copytree(STORED / "run", "run"), "log.jsonl").open("a") as log:
        log.write(json.dumps({"event": "update", "step": 1220, "epoch": 18, "seconds": 55}) + "\n")
    report_on(page, "run")
    assert page.locator(".state").inner_text() == "stopped"
    expect(page.locator(".caveat")).to_contain_text("extended after its last checkpoint")


class ReportsAndStops(Reporter):
    """Writes a report from inside the training, just before and just after a checkpoint."""

    def progress(self, task, done, total, detail=""):
        if task == "Training" and (update := round(40 * done)) in (14, 21):
            write_report([Path("out")], Path(f"at-{update}.html"))
            if update == 21:
                raise StoppedError("Stopped.")


def test_the_final_model_s_scores_hold_until_the_run_is_extended(page):
    pairs, languages = generate_pairs(150), Languages("en", "de")
    for name, part in {"test": pairs[:10], "train": pairs[10:]}.items():
        write_lines(Path(f"{name}.tsv"), map("\t".join, part))
    corpus, test = ({languages: Corpus.find(f"{n}.tsv", languages)} for n in ("train", "test"))
    data = DataRequest((Direction(languages),), (corpus,), test=test, vocab_size=400)

    def training(steps):
        settings = {"train.steps": steps, "train.checkpoint_every": 10, "decode.beam_size": 3}
        return quick_request(Path(), Path("out"), settings, processes=1)

    result = run_pipeline(data, training(10))
    scores = {"test BLEU": f"{result.scores['bleu']:.2f} beam 3"}
    scores["test chrF"] = f"{result.scores['chrf']:.2f}"
    visit(page, "out/report.html")
    assert scores.items() <= summary_of(page).items()
    assert summary_of(page)["validation BLEU"].endswith("beam 3")
    made_by = "Made by the final model: the best checkpoint, step-0000010."
    assert page.locator("#made-by").inner_text() == made_by

    # The first release stored neither file, and its runs must tell the same.
    shutil.copytree("out", "released")
    Path("released", RESULT_FORMAT.header).unlink()
    Path("released/run", STATUS_FORMAT.header).unlink()
    report_on(page, "released")
    assert scores.items() <= summary_of(page).items()
    assert page.locator("#made-by").inner_text() == made_by

    with pytest.raises(StoppedError):
        run_pipeline(data, training(40), ReportsAndStops())
    visit(page, "at-14.html")
    assert re.match(r"running at [23]\d% ", summary_of(page)["state"])
    assert setting(page, "train.steps") == ["train.steps", "40"]
    shutil.rmtree("released/run")
    shutil.copytree("out/run", "released/run")
    write_report([Path("released")], Path("released.html"))
    newer = Translator([Model.load(Path("out/run/checkpoints/step-0000020"))], CPU)
    for file in ("at-21.html", "released.html"):
        visit(page, file)
        assert "test BLEU" not in summary_of(page)
        expect(page.locator(".caveat")).to_contain_text("has trained on since its final model")
        expect(page.locator("#made-by")).to_contain_text("by the best checkpoint, step-0000020")
        source, translation = first_translation(page)
        assert [translation] == newer.translate([source])
    assert summary_of(page)["state"].startswith("stopped at 5")


def test_a_run_that_lost_patience_has_stopped_early(page, data, monkeypatch):
    validate, results = Validator.__call__, []

    def never_better(*arguments):
        results.append(validate(*arguments))
        return results[0]

    monkeypatch.setattr(Validator, "__call__", never_better)
    settings = {"train.steps": 100_000, "train.patience": 1, "train.checkpoint_every": 1}
    train(quick_request(data, Path("run"), settings))
    report_on(page, "run")
    assert page.locator(".state").inner_text() == "stopped early"


def test_a_failed_run_says_why(page, unbroken):
    run = shutil.copytree(unbroken, Path("run"))
    status = replace(RunStatus.read(run), error="No space.", ended="2031-02-03T04:05:06+00:00")
    status.write(run)
    report_on(page, run)
    assert re.fullmatch("failed .*2031-02-03 04:05 UTC", summary_of(page)["state"])
    expect(page.locator(".caveat")).to_contain_text("failed: No space.")


def test_other_validation_sets_are_remarked_and_keep_their_own_references(page, released):
    samples = [[source, "Anders."] for source, _ in released.data["samples"]]
    other = replace(
        released, name="other", validation_digest="b", data=released.data | {"samples": samples}
    )
    show(page, [released, replace(released, name="twin")])
    assert page.locator(".caveat").count() == 0
    show(page, [released, other])
    expect(page.locator(".caveat")).to_contain_text("different validation sets")
    expect(page.locator("#summary tr").last).to_contain_text("validation set 2")
    first, second = page.locator("#translations .card").all_inner_texts()
    assert released.data["samples"][0][1] in first
    assert "Anders." not in first and "other" not in first
    assert "Anders." in second and "released" not in second


def test_settings_differ_by_value_and_the_parent_and_the_precision_count(page, recent):
    first = replace(recent, settings=recent.settings | {"train.rdrop": 0})
    status = replace(recent.status, parent="big-model", precision="bf16")
    second = replace(recent, settings=recent.settings | {"train.rdrop": 0.0}, status=status)
    show(page, [first, second])
    rows = [" ".join(row.split()) for row in page.locator("#settings tr").all_inner_texts()]
    assert rows[1:] == ["parent model none big-model", "precision fp32 bf16"]


def test_the_menus_name_the_map_shown_after_back_and_another_run(page, released, recent):
    def state():
        menus = [page.locator(menu).input_value() for menu in ("#run", "#kind")]
        return [*menus, page.locator("#chosen").inner_text()], page.locator("#map").inner_html()

    show(page, [released, recent])
    page.get_by_label("Kind of attention").select_option("decoder")
    page.get_by_label("layer 2, head 1").click()
    chosen = state()
    page.get_by_label("Run", exact=True).select_option("recent")
    of_smaller_model = state()
    assert of_smaller_model[0] == ["recent", "decoder", "layer 1, head 1"]
    page.goto("about:blank")
    page.go_back()
    assert state() == of_smaller_model
    page.get_by_label("Run", exact=True).select_option("released")
    assert state() == chosen


def test_the_map_has_a_scale_and_shows_letters_for_bytes(page, released):
    show(page, [released])
    assert page.get_by_label("Colour scale").is_visible()
    columns = page.locator("#map tr").first.locator("th").all_text_contents()
    assert {"·é 1/2", "·é 2/2"} <= set(columns)
    assert not any("0x" in label for label in columns)


def test_on_a_phone_row_labels_stay_and_axis_labels_can_be_read(page, released, recent):
    page.set_viewport_size({"width": 360, "height": 700})
    show(page, [released, recent])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for section in ("#summary", "#attention", "#settings"):
        table = page.locator(f"{section} .scrolls").first
        label = table.locator("tr").last.locator("th")
        before = label.bounding_box()["x"]
        assert table.evaluate("table => { table.scrollLeft = 999; return table.scrollLeft }") > 0
        assert label.bounding_box()["x"] == pytest.approx(before, abs=1)
    assert page.locator("svg text").first.bounding_box()["height"] >= 12


def test_twenty_runs_have_twenty_colours_and_print_whole(page, released):
    runs = [
        replace(released, name=f"runs/table3/d-label_smoothing-{n}", settings=settings)
        for n in range(20)
        for settings in [released.settings | {"train.seed": n}]
    ]
    show(page, runs)
    lines = page.locator("figure").last.locator("polyline")
    assert len(set(lines.evaluate_all("all => all.map(e => getComputedStyle(e).stroke)"))) == 20
    page.locator(".legend .run").last.hover()
    expect(page.locator("figure g").first).to_have_css("opacity", "0.12")

    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    page.emulate_media(media="print", color_scheme="dark")
    edges = "all => all.map(e => e.getBoundingClientRect().right)"
    assert max(page.locator("table, canvas, figure").evaluate_all(edges)) <= PRINTED_WIDTH
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    for coloured in ("#map td", ".legend .run", ".scale span"):
        expect(page.locator(coloured).first).to_have_css("print-color-adjust", "exact")
    expect(page.locator("figure").first).to_have_css("break-inside", "avoid")
    expect(page.locator("h2").first).to_have_css("break-after", "avoid")


def test_the_best_of_a_thousand_validations_is_drawn_as_it_was(page, released):
    log = [{"event": "validation", "step": n, "bleu": 10, "loss": 3} for n in range(1, 1001)]
    log[501]["bleu"], log[6]["loss"] = 42, 1.5
    show(page, [replace(released, log=log)])
    best = page.locator("circle.best").all_text_contents()
    assert best == ["released, update 7: 1.5", "released, update 502: 42"]
    assert page.locator("circle").count() < 2 * 305
