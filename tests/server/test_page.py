"""The page in a real browser, against a real server. Routes are mocked to make them fail."""

import re
from dataclasses import replace
from itertools import product
from string import ascii_lowercase

import pytest

from nmt_cli.text.languages import Languages
from nmt_cli.translation.translator import Translator
from nmt_cli.vocabulary.directions import Directions
from tests.server.running import serving
from tests.support import CPU

expect = pytest.importorskip("playwright.sync_api").expect

DOG, CAT = "The dog sees a ball.", "The cat buys a picture."
STALE = re.compile("stale")


@pytest.fixture(scope="module")
def address(trained, translator):
    """The other pairs write one piece, so that their translations can be told apart."""
    short = replace(trained.decode, max_length=1)
    others = []
    for languages in (Languages("en", "ar"), Languages("de", "en")):
        model = trained.with_record(directions=Directions.only(languages), decode=short)
        others.append(Translator([model], CPU))
    with serving([translator, *others]) as port:
        yield f"http://127.0.0.1:{port}/"


@pytest.fixture(scope="module")
def german(translator):
    return dict(zip([DOG, CAT], translator.translate([DOG, CAT]), strict=True))


def source_of(page):
    return page.get_by_label("Text to translate")


def translation_of(page):
    return page.get_by_label("Translation", exact=True)


def pair_of(page):
    return [page.get_by_label(f"{side} language").input_value() for side in ("Source", "Target")]


def open_with_dog(page, address, german):
    page.goto(address)
    source_of(page).fill(DOG)
    expect(translation_of(page)).to_have_value(german[DOG])


def test_a_wrong_key_is_called_wrong_and_markup_stays_text(page, translator):
    text = f"<img src=x onerror=alert(1)>{DOG}"
    with serving([translator], "sesame") as port:
        page.goto(f"http://127.0.0.1:{port}")
        source_of(page).fill(text)
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.get_by_label("API key").fill("barley")
        expect(page.get_by_role("alert")).to_have_text("This API key is wrong.")
        page.get_by_label("API key").fill("  sesame ")
        expect(translation_of(page)).to_have_value(translator.translate([text])[0])
        expect(page.get_by_role("alert")).to_be_hidden()
        assert page.locator("img").count() == 0
        expect(page.get_by_label("Swap")).to_be_disabled()


def test_a_stopped_server_marks_the_old_text_and_shows_an_error_in_view(page, address, german):
    page.set_viewport_size({"width": 390, "height": 600})
    open_with_dog(page, address, german)
    page.route("**/translate", lambda route: route.abort())
    source_of(page).fill("\n" * 80 + CAT)
    translation_of(page).scroll_into_view_if_needed()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("status")).to_have_text("Out of date")
    expect(translation_of(page)).to_have_css("opacity", "0.4")
    expect(page.get_by_role("button", name="Copy")).to_be_disabled()
    page.unroute("**/translate")
    page.get_by_role("button", name="Retry").click()
    expect(translation_of(page)).to_have_value("\n" * 80 + german[CAT])
    expect(page.locator("#result")).not_to_have_class(STALE)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_frozen_server_shows_a_busy_sign_and_then_an_error(page, address, german):
    page.clock.install()
    open_with_dog(page, address, german)
    unanswered = []
    page.route("**/translate", lambda route: unanswered.append(route), times=1)
    source_of(page).fill(CAT)
    expect(page.get_by_role("status")).to_have_text("Translating…")
    expect(page.locator("#result")).to_have_class(STALE)
    page.clock.fast_forward(9000)
    expect(page.get_by_role("alert")).to_contain_text("No answer after 8 seconds")
    page.get_by_role("button", name="Retry").click()
    expect(translation_of(page)).to_have_value(german[CAT])
    expect(page.get_by_role("alert")).to_be_hidden()
    unanswered[0].abort()


def test_what_is_typed_during_a_request_is_translated_next(page, address, german):
    held = []
    page.route("**/translate", lambda route: held.append(route), times=1)
    page.goto(address)
    with page.expect_request("**/translate"):
        source_of(page).fill(DOG)
    source_of(page).fill(CAT)
    expect(page.get_by_role("status")).to_have_text("Translating…")
    held[0].fulfill(json={"translatedText": "late"})
    expect(translation_of(page)).to_have_value(german[CAT])


def test_the_page_recovers_by_itself_when_the_languages_fail_once(page, address, german):
    page.clock.install()
    page.route("**/languages", lambda route: route.fulfill(status=502, body="<h1>Bad"))
    page.goto(address)
    source_of(page).fill(DOG)
    expect(page.get_by_role("alert")).to_contain_text("languages could not be loaded")
    page.unroute("**/languages")
    page.clock.fast_forward(3000)
    expect(translation_of(page)).to_have_value(german[DOG])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_back_and_reload_keep_the_pair_and_the_text(page, address, german):
    open_with_dog(page, address, german)
    page.get_by_label("Target language").select_option("Arabic")
    page.reload()
    expect(translation_of(page)).to_have_value("Der")
    page.goto(f"{address}health")
    page.go_back()
    expect(translation_of(page)).to_have_value("Der")
    assert (pair_of(page), source_of(page).input_value()) == (["en", "ar"], DOG)
    assert DOG not in page.evaluate("JSON.stringify(localStorage)")


def test_a_swap_turns_the_pair_and_takes_the_translation_as_the_text(page, address, german):
    open_with_dog(page, address, german)
    with page.expect_request("**/translate") as sent:
        page.get_by_label("Swap").click()
    asked = sent.value.post_data_json
    assert [asked["source"], asked["target"]] == pair_of(page) == ["de", "en"]
    assert asked["q"] == source_of(page).input_value() == german[DOG]


def test_200_languages_are_sorted_and_the_target_sets_the_direction(page, address):
    made_up = ["q" + "".join(letters) for letters in product(ascii_lowercase[:14], repeat=2)]
    directions = {"ar": "rtl", "pes_Arab": "rtl", "he": "rtl", "ks_Deva": "ltr", "zh_CN": "ltr"}
    codes = ["en", *made_up, *directions]
    languages = [{"code": code, "name": code, "targets": codes} for code in codes]
    page.route("**/languages", lambda route: route.fulfill(json=languages))

    def answer(route):
        target = route.request.post_data_json["target"]
        route.fulfill(json={"translatedText": f"<b>مرحبا</b> {target}"})

    page.route("**/translate", answer)
    page.goto(address)
    source_of(page).fill("<b>Hello</b>")
    for code, direction in directions.items():
        page.get_by_label("Target language").select_option(code)
        expect(translation_of(page)).to_have_value(f"<b>مرحبا</b> {code}")
        expect(translation_of(page)).to_have_css("direction", direction)
    assert page.locator("#to option").all_inner_texts() == sorted(codes)


@pytest.mark.parametrize("keys", [["Control+A", "Control+C"], ["Tab", "Enter"]], ids=str)
@pytest.mark.parametrize("has_clipboard", [True, False], ids=["secure", "plain HTTP"])
def test_the_keyboard_alone_reads_and_copies(page, address, translator, keys, has_clipboard):
    # The browser has one clipboard, so each case copies a text of its own.
    text = f"{DOG} <{keys[0][:3]}{has_clipboard}>"
    [expected] = translator.translate([text])
    if not has_clipboard:
        page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(address)
    expect(source_of(page)).to_be_focused()
    page.keyboard.insert_text(text)
    expect(translation_of(page)).to_have_value(expected)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(translation_of(page)).to_be_focused()
    for key in keys:
        page.keyboard.press(key)
    if "Enter" in keys:
        expect(page.get_by_role("status")).to_have_text("Copied")
    page.get_by_role("button", name="Clear").press("Enter")
    page.keyboard.press("Control+V")
    expect(source_of(page)).to_have_value(expected)


def test_warnings_stand_beside_the_text_that_they_are_about(page, address, german):
    warnings = page.locator("#result").get_by_role("listitem")
    open_with_dog(page, address, german)
    page.get_by_label("Target language").select_option("Arabic")
    expect(warnings).to_contain_text(["reached the length limit"])
    page.get_by_label("Target language").select_option("German")
    expect(translation_of(page)).to_have_value(german[DOG])
    expect(warnings).to_have_count(0)

    answer = {"translatedText": "Der Hund", "warnings": ["a <i>number</i> is missing", "second"]}
    page.route("**/translate", lambda route: route.fulfill(json=answer), times=1)
    source_of(page).fill(CAT)
    expect(warnings).to_have_text(answer["warnings"])


def drop(page, name, content):
    transfer = page.evaluate_handle(
        """([name, content]) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([content], name));
            return transfer;
        }""",
        [name, content],
    )
    source_of(page).dispatch_event("drop", {"dataTransfer": transfer})


def test_a_dropped_file_comes_back_translated_or_says_why_not(page, translator, german):
    with serving([translator], "sesame") as port:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_text(".docx .htm")).to_be_visible()
        newest = page.locator("#file-list > li").first

        drop(page, "<i>dog.TXT", f"{DOG}\r\n{CAT}\r\n")
        expect(newest).to_contain_text("needs an API key")
        page.get_by_label("API key").fill("sesame")
        newest.get_by_role("button", name="Retry").click()
        with page.expect_download() as download:
            newest.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename.endswith("dog.de.TXT")
        assert download.value.path().read_bytes() == f"{german[DOG]}\r\n{german[CAT]}\r\n".encode()
        expect(newest).to_contain_text("<i>dog.TXT English → German")

        drop(page, "broken.json", "{")
        expect(newest).to_contain_text("broken.json, line 1")

        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files({"name": "a.exe", "mimeType": "text/plain", "buffer": b""})
        expect(newest).to_contain_text("Use one of: .arb .docx")


def test_a_file_s_warnings_name_their_places(page, address, german):
    open_with_dog(page, address, german)
    page.get_by_label("Target language").select_option("Arabic")
    drop(page, "dog.txt", f"\n{DOG}")
    expect(page.locator("#file-list")).to_contain_text("line 2: the translation reached")
