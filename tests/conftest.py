import shutil
import subprocess
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner
from hypothesis import settings

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.cli.main import main
from nmt_cli.data.corpus import Corpus
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.data.preparing import DataRequest, prepare
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import write_lines
from nmt_cli.training.processes import train
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Direction
from tests.support import CPU, STORED, quick_request

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def one_thread_and_no_stray_process(monkeypatch):
    torch.set_num_threads(1)
    started = []

    class Tracked(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Tracked)
    yield
    for process in started:
        process.kill()


@pytest.fixture
def nmt(tmp_path, monkeypatch, capfd):
    """Runs a command in this process, in an empty folder. An unexpected exception is raised."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return SimpleNamespace(out=result.stdout + capfd.readouterr().out, err=result.stderr)

    return run


@pytest.fixture(scope="session")
def make_data(tmp_path_factory):
    def make(seed, **options):
        folder, languages = tmp_path_factory.mktemp("corpus"), Languages("en", "de")
        for language, side in zip(
            languages, zip(*generate_pairs(140, seed), strict=True), strict=True
        ):
            write_lines(folder / f"train.{language}", side)
        corpus = Corpus.find(str(folder / "train"), languages)
        request = DataRequest((Direction(languages),), ({languages: corpus},), **options)
        return prepare(request, folder / "data", threads=1).folder

    return make


@pytest.fixture(scope="session")
def data(make_data):
    return make_data(seed=1, vocab_size=400)


@pytest.fixture(scope="session")
def unbroken(data, tmp_path_factory):
    """A finished run of 20 updates. Copy it before changing it."""
    torch.set_num_threads(1)
    folder = tmp_path_factory.mktemp("unbroken") / "run"
    train(quick_request(data, folder))
    return folder


@pytest.fixture(scope="session")
def trained():
    return Model.load(STORED / "model")


@pytest.fixture(scope="session")
def translator(trained):
    return Translator([trained], CPU, "fp32")


@pytest.fixture
def no_gradients():
    with torch.inference_mode():
        yield


def find_browser():
    return shutil.which("chromium") or shutil.which("google-chrome")


def pytest_addoption(parser):
    parser.addoption("--require-browser", action="store_true", help="fail without a browser")


def pytest_configure(config):
    if config.getoption("--require-browser") and not (find_browser() and find_spec("playwright")):
        raise pytest.UsageError("The browser tests need playwright, and chromium on the PATH.")


@pytest.fixture(scope="module")
def browser():
    """One for each file of tests: while Playwright runs, no other test can start an event loop."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := find_browser()):
        pytest.skip("needs chromium on the PATH")
    playwright.expect.set_options(timeout=30_000)  # The machine may be busy.
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=program, args=quiet)
        yield launched
        launched.close()


@pytest.fixture
def page(browser):
    """A real browser's tab, with storage of its own. A script's error fails the test."""
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    yield tab
    tab.close()
    assert errors == []
