"""The HTML report, driven in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from casekit.results.gradings import GraderResult
from runner.reports import details
from runner.reports.report import store_report
from tests.support.parts import missing_part
from tests.support.results import describe, facts, spending, write_results, write_trial

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"><b>bold</b> &amp;"
ANSWER = f"🙂🙂 It took\r\n156.5 ms in bindApplication. {MARKUP}"
SQL = "SELECT dur FROM android_startups WHERE dur < 1e9"


def span_of(text):
    return ((ANSWER.index(text), ANSWER.index(text) + len(text)),)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        missing_part("Install Chromium: apt-get install chromium")
    with sync_playwright() as playwright:
        started = playwright.chromium.launch(executable_path=program, args=OFFLINE)
        yield started
        started.close()


@pytest.fixture
def results(tmp_path):
    write_results(tmp_path, "baseline", {"anr": [0, 0, None], "gc": [0] * 3, "startup": [0] * 3})
    write_results(tmp_path, "skill", {"anr": [1] * 3, "gc": [1] * 3}, indicators={})
    graders = [
        GraderResult("fact", "number", True, True, MARKUP, spans=span_of("156.5 ms")),
        GraderResult("phase", "regex", False, False, "", spans=span_of("ms in bindApplication")),
    ]
    calls = [(f"echo '{MARKUP}'", f"said {MARKUP}")]
    write_trial(tmp_path, "skill", "startup", 0, 1, ANSWER, calls, graders=graders, indicators={})
    startup = facts("startup", ["slow start", MARKUP], truth_sql={"fact": (SQL,)}, prompt=MARKUP)
    describe(tmp_path, case_facts={"startup": startup})
    return tmp_path


@pytest.fixture
def open_page(browser, results):
    """Every page must load nothing else, and raise no error."""
    context, problems = browser.new_context(offline=True), []

    def opened(width=1200, **media):
        store_report(results)
        address = (results / "report.html").as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(**media)
        page.on("request", lambda request: request.url == address or problems.append(request))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert problems == []


def cell(page, case, column):
    return page.locator(f"tr[data-case={case}] td").nth(column).locator("button")


def shown_cases(page):
    return [row.get_attribute("data-case") for row in page.locator("tr[data-case]:visible").all()]


def test_the_headline_and_its_plot_come_first_then_cost_then_cases(open_page):
    page = open_page()
    assert page.locator("main h2").all_inner_texts() == [
        "skill gives better answers than baseline (+0.02 to +1.00).",
        "Share solved against effort",
        "Score against cost",
        "Cases",
    ]
    track, drawn = (page.locator(name).first.bounding_box() for name in (".track", ".range"))
    assert drawn["x"] > track["x"] + track["width"] / 2
    assert page.locator(".area.known .spot").get_attribute("title") == "baseline"
    assert page.locator(".area.unknown .spot").get_attribute("title") == "skill"
    expect(cell(page, "anr", 0)).to_contain_text("n=2, 1 unscored")


def test_a_cell_opens_its_trials_with_evidence_marked_and_markup_as_text(open_page):
    page = open_page()
    cell(page, "startup", 1).click()
    assert page.locator(".answer").text_content() == ANSWER
    marks = [(m.text_content(), m.get_attribute("title")) for m in page.locator("mark").all()]
    assert marks == [("156.5 ", "fact"), ("ms", "fact, phase"), (" in bindApplication", "phase")]
    page.get_by_role("button", name="fact").click()
    assert page.locator("mark.lit").all_text_contents() == ["156.5 ", "ms"]
    page.get_by_text("Truth SQL").click()
    expect(page.locator(".truth pre")).to_have_text(SQL)
    page.get_by_text("Tool calls (1)").click()
    expect(page.locator(".calls pre")).to_have_text([f"echo '{MARKUP}'", f"said {MARKUP}"])
    assert page.locator("img, .answer b").count() == 0
    assert page.title().startswith("Eval report")


def test_cases_are_filtered_by_tag_outcome_and_name(open_page):
    page = open_page()
    page.get_by_label("Tag").select_option("slow start")
    assert shown_cases(page) == ["startup"]
    page.get_by_label("Tag").select_option("")
    page.get_by_role("searchbox").fill("G")
    assert shown_cases(page) == ["gc"]
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Outcome").select_option("infra_error")
    assert shown_cases(page) == ["anr"]
    expect(cell(page, "anr", 1)).to_be_disabled()
    cell(page, "anr", 0).click()
    expect(page.locator(".trial")).to_have_count(1)
    expect(page.locator(".reason")).to_have_text("rate limit")


def test_the_matrix_works_by_keyboard(open_page):
    page = open_page()
    page.get_by_label("Outcome").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="gc · skill")).to_be_visible()
    page.keyboard.press("Escape")
    expect(cell(page, "gc", 1)).to_be_focused()


def test_a_narrow_dark_screen_needs_no_sideways_scrolling(open_page):
    page = open_page(360, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 20, 25)")
    cell(page, "startup", 1).click()
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth") <= 360


def test_what_a_large_page_leaves_out_is_said(open_page, monkeypatch):
    monkeypatch.setattr(details, "ANSWER_TEXT", 16 * 15)
    monkeypatch.setattr(details, "TRIALS_WITH_CALLS", 2)
    page = open_page()
    cell(page, "startup", 1).click()
    assert page.locator(".answer").text_content() == ANSWER[:15]
    expect(page.locator(".trial")).to_contain_text(f"{len(ANSWER) - 15} more characters are in")
    expect(page.locator(".trial")).to_contain_text("Its tool calls are in transcript.jsonl")


def test_an_answer_cannot_be_shown_backwards(open_page, results):
    write_trial(results, "skill", "startup", 0, 0, "It took \u202e5.651 ms")
    page = open_page()
    cell(page, "startup", 1).click()
    expect(page.locator(".answer")).to_have_text("It took \\u202e5.651 ms")


def test_with_no_known_cost_the_plot_has_no_axis_of_dollars(open_page, results):
    shutil.rmtree(results / "baseline")
    expect(open_page().locator("#cost .axis")).to_have_text(["cost unknown"])


def test_each_arm_has_a_curve_of_the_share_solved_against_effort(open_page, results):
    for condition, scores, scale in (("baseline", [1, 0, 0], 1), ("skill", [1] * 3, 0.25)):
        cases = dict.fromkeys(("anr", "gc", "startup"), scores)
        write_results(results, condition, cases, indicators=spending(scale))
    page = open_page()
    assert page.locator("#solved figure").count() == 4
    curves = page.locator("[data-effort=cost] path")
    assert curves.all_text_contents() == ["baseline", "skill"]
    # The axis ends at $0.60.
    paths = [curve.get_attribute("d") for curve in curves.all()]
    assert paths == ["M0 100H83.3V66.7H100", "M0 100H20.8V0.0H100"]
    expect(page.locator(".effort")).to_contain_text("0.25x")
