"""The HTML report, driven in headless Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from casekit.results.gradings import GraderResult
from runner.reports import details, steps
from runner.reports.report import open_report, store_report
from tests.support.investigation import CRITERIA, FLAW, LONG_QUERY, write_many
from tests.support.lab import MODELS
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

    def opened(width=1200, stored=None, **media):
        if not stored:
            store_report(results)
        address = ((stored or results) / "report.html").as_uri()
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(**media)
        page.on(
            "request", lambda request: request.url.startswith(address) or problems.append(request)
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert problems == []


@pytest.fixture(scope="module")
def many(investigated, tmp_path_factory):
    """21 cases, 3 conditions and 5 runs, with a full-length transcript in every trial."""
    results = write_many(tmp_path_factory.mktemp("many"), investigated)
    store_report(results)
    return results


def cell(page, case, column):
    return page.locator(f"tr[data-case={case}] td").nth(column).locator("button")


def shown_cases(page):
    return [row.get_attribute("data-case") for row in page.locator("tr[data-case]:visible").all()]


def test_the_headline_and_its_plot_come_first_then_what_to_fix(open_page):
    page = open_page()
    assert page.locator("main h2").all_inner_texts() == [
        "skill gives better answers than baseline (+0.02 to +1.00). "
        "But only 8 of 9 trials of baseline have a score.",
        "Fix first",
        "Cases",
        "Review",
        "Share solved against effort",
        "Score against cost",
        "Tables",
    ]
    track, drawn = (
        page.locator(f".differences {name}").first.bounding_box() for name in (".track", ".range")
    )
    assert drawn["x"] > track["x"] + track["width"] / 2
    assert page.locator(".area.known .spot").get_attribute("title") == "baseline"
    assert page.locator(".area.unknown .spot").get_attribute("title") == "skill"
    expect(cell(page, "anr", 0)).to_contain_text("n=2, 1 unscored")


def test_a_cell_opens_its_trials_with_evidence_marked_and_markup_as_text(open_page):
    page = open_page()
    cell(page, "startup", 1).click()
    assert MARKUP.removesuffix("amp;") in page.locator(".answer").text_content()
    marked = [("156.5 ", "fact"), ("ms", "fact, phase"), (" in bindApplication", "phase")]
    for _ in ("rendered", "as written"):
        marks = page.locator("mark").all()
        assert [(mark.text_content(), mark.get_attribute("title")) for mark in marks] == marked
        page.get_by_role("button", name=re.compile("Show (as written|rendered)")).click()
    page.get_by_role("button", name="Show as written").click()
    assert page.locator(".answer").text_content() == ANSWER
    page.locator(".grader > summary", has_text="fact").click()
    page.get_by_role("button", name="Show in the answer").first.click()
    assert page.locator("mark.lit").all_text_contents() == ["156.5 ", "ms"]
    expect(page.locator(".truth pre")).to_have_text(SQL)
    expect(page.locator(".call pre")).to_have_text([f"echo '{MARKUP}'", f"said {MARKUP}"])
    assert page.locator("img, .answer b").count() == 0
    assert page.title().startswith("Eval report")


def test_markdown_is_rendered_with_its_evidence_marked(open_page, results):
    answer = (
        "Top:\nslice\\_01 in List<String>\n\n3. 3 ms  \n   later\n   - *inner*\n\n"
        "| n |\n|--:|\n| 3 ms |\n\n![plot](https://example.invalid/a.png) [x](javascript:1) "
        "a\0b\n\n```sql\nSELECT 1\n```\n\n**Cause:**<br>GC &mdash; 156 ms"
    )
    places = [("slice\\_01", 0), ("List<String>", 0), ("3 ms", answer.index("| 3")), ("156", 0)]
    spans = tuple((at := answer.index(text, start), at + len(text)) for text, start in places)
    graders = [GraderResult("fact", "regex", True, True, "", spans=spans)]
    write_trial(results, "skill", "startup", 0, 1, answer, graders=graders, indicators={})
    page = open_page()
    cell(page, "startup", 1).click()
    shown = page.locator(".answer")
    assert "".join(shown.locator("mark").all_text_contents()) == "slice_01List<String>3 ms156"
    expect(shown.locator("td.right mark")).to_have_text("3 ms")
    assert shown.locator("p").first.inner_text() == "Top:\nslice_01 in List<String>"
    assert shown.locator("ol[start='3']").inner_text() == "3 ms\nlater\ninner"
    assert shown.locator("a").all_text_contents() == ["plot"]
    expect(shown).to_contain_text("x a\\u0000b")
    expect(shown.locator("pre.sql .keyword")).to_have_text("SELECT")
    expect(shown.locator("strong")).to_have_text("Cause:")


def test_cases_are_filtered_by_tag_outcome_and_name(open_page):
    page = open_page()
    page.get_by_label("Tag").select_option("slow start")
    assert shown_cases(page) == ["startup"]
    page.get_by_label("Tag").select_option("")
    page.get_by_role("searchbox").fill("GC")
    assert shown_cases(page) == ["gc"]
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Outcome").select_option("infra_error")
    assert shown_cases(page) == ["anr"]
    expect(cell(page, "anr", 1)).to_be_disabled()
    cell(page, "anr", 0).click()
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
    monkeypatch.setattr(details, "ANSWER_TEXT", 15)
    monkeypatch.setattr(details, "TRIALS_WITH_STEPS", 2)
    page = open_page()
    cell(page, "startup", 1).click()
    assert page.locator(".answer").text_content() == ANSWER[:15]
    expect(page.locator(".trial")).to_contain_text(f"{len(ANSWER) - 15} more characters are in")
    expect(page.locator(".trial")).to_contain_text("Its tool calls are in transcript.jsonl")


def test_only_the_longest_text_is_cut_when_room_runs_out(open_page, results, monkeypatch):
    monkeypatch.setattr(details, "STEP_TEXT", 1000)
    write_trial(results, "skill", "startup", 0, 1, calls=[("a", "b" * 98), ("c", "d" * 5000)])
    page = open_page()
    cell(page, "startup", 1).click()
    expect(page.locator(".output")).to_have_text(
        ["b" * 98, "d" * 900 + "… [4,100 more characters]"]
    )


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


def test_the_trial_and_the_filters_outlast_a_reload_and_back_stays_on_the_page(open_page, many):
    page = open_page(stored=many)
    page.get_by_role("searchbox").fill("case-2")
    page.get_by_label("Outcome").select_option("failed")
    cell(page, "case-20", 2).click()
    page.locator("#runs").get_by_text("run-4").click()
    page.reload()
    expect(page.locator(".folder")).to_have_text("gemini/case-20/run-4")
    page.go_back()
    expect(page.locator(".folder")).to_have_text("gemini/case-20/run-3")
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.get_by_role("searchbox")).to_have_value("case-2")
    expect(page.locator("#count")).to_have_text("1 of 21 cases, 2 trials")
    page.go_forward()
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile(r"#search=case-2&outcome=failed$"))


@pytest.mark.parametrize(
    "words, found",
    [
        ("alone", "21 of 21 cases, 315 trials"),
        ("slice is STEP38", "5 of 21 cases, 10 trials"),
        ("dur_ms case-07", "1 of 21 cases, 15 trials"),
        ("nowhere", "0 of 21 cases, 0 trials"),
    ],
)
def test_a_search_finds_graders_words_of_answers_and_sql_errors(open_page, many, words, found):
    page = open_page(stored=many)
    page.get_by_role("searchbox").fill(words)
    expect(page.locator("#count")).to_have_text(found)


def test_a_case_that_moved_opens_its_failed_run_with_the_graders_first(open_page, many):
    page = open_page(stored=many)
    page.locator(".comparison > summary").first.click()
    page.locator(".moved").get_by_role("link", name="case-18").click()
    expect(page.locator(".folder")).to_have_text("gemini/case-18/run-3")
    judged, name = page.locator(".grader").all()
    expect(judged.locator(".criteria pre")).to_be_in_viewport()
    expect(judged.locator(".criteria pre")).to_have_text(CRITERIA)
    expect(judged.locator(".truth td")).to_have_text(["inflate", "400000000", "step38", "39000000"])
    assert name.locator("dl").inner_text().split("\n")[2:6] == [
        "expected",
        "inflate",
        "said",
        "step38",
    ]


@pytest.mark.parametrize("column", range(3), ids=list(MODELS))
def test_a_full_length_trial_reads_as_it_happened(open_page, many, column):
    page = open_page(stored=many)
    cell(page, "case-00", column).click()
    expect(page.locator(".answer td")).to_have_text(["inflate", "400"])
    expect(page.locator(".answer strong mark").first).to_have_text("inflate")
    assert page.locator("img, .answer b").count() == 0
    assert page.locator(".answer a").evaluate_all("all => all.map(a => a.protocol)") == ["https:"]
    expect(page.locator(".call.failed + .message strong")).to_have_text("missing")
    assert LONG_QUERY in page.locator("code.sql").all_text_contents()
    expect(page.locator("code.sql .keyword").first).to_have_text("SELECT")
    outputs = page.locator(".output:visible").all_text_contents()
    (rows,) = (text for text in outputs if '"inflate",400' in text)
    assert rows.count('"step') == 39
    assert "in red" in outputs
    assert "more characters" not in page.locator(".trial").text_content()


def test_a_page_from_cached_steps_is_the_page_from_the_transcripts(many, tmp_path, monkeypatch):
    results = shutil.copytree(many, tmp_path / many.name)
    monkeypatch.setenv("CASEKIT_CACHE_DIR", str(tmp_path / "cache"))
    for transcript in results.glob("*/*/*/transcript.jsonl"):
        transcript.write_bytes(transcript.read_bytes() + b"\n" * 10_000)
    first = open_report([results]).render("html")
    with monkeypatch.context() as patch:
        patch.setattr(steps, "steps_in", None)
        assert open_report([results]).render("html") == first
    for transcript in results.glob("*/*/*/transcript.jsonl"):
        transcript.write_bytes(transcript.read_bytes().replace(b"dur_ms", b"dur_us"))
    assert "no such column: dur_us, 315 times" in open_report([results]).render("html")


def test_the_review_is_on_the_page_and_leads_to_a_trial(open_page, many):
    page = open_page(stored=many)
    first = page.locator("#fix .finding").first
    expect(first).to_contain_text("no such column: dur_ms, 315 times")
    expect(first).to_contain_text(FLAW)
    expect(page.locator("#review")).to_contain_text("references/memory.md")
    expect(page.get_by_role("row", name="failed query")).to_be_visible()
    expect(page.locator("#tables tr", has_text="case-20longest")).to_contain_text("60%")
    expect(page.locator("#tables tr", has_text="sorted")).to_have_text("sorted222")
    first.get_by_role("link").first.click()
    expect(page.locator(".call.failed")).to_contain_text("no such column: dur_ms")


def test_nothing_of_a_large_page_is_wider_than_a_phone(open_page, many):
    page = open_page(390, many)
    page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    for part in page.locator(".moved li > *").all():
        box = part.bounding_box()
        assert box["x"] + box["width"] <= 390
        assert box["height"] < 45
    cell(page, "case-20", 2).click()
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth") <= 390


@pytest.mark.parametrize("width", [1200, 390])
def test_five_conditions_are_all_on_the_first_screen_with_the_worst_first(
    open_page, results, width
):
    for condition, passes in {"baseline": 3, "a": 5, "b": 3, "skill": 2, "z": 0}.items():
        shutil.rmtree(results / condition, ignore_errors=True)
        cases = dict.fromkeys(("anr", "gc", "startup"), [1] * passes + [0] * (5 - passes))
        write_results(results, condition, cases, indicators=spending())
    headlines = open_page(width).locator(".headline")
    expect(headlines).to_contain_text(["z gives worse", "between skill", "between b", "a "])
    expect(headlines.last).to_be_in_viewport(ratio=1)


def test_trials_without_a_judge_are_told_from_those_that_passed(open_page, results):
    skipped = GraderResult("honest", "llm", True, None, "skipped: no judge")
    for run in range(30):
        fields = {"graders": [skipped], "partial": True, "outcome": "scored", "reason": None}
        write_trial(results, "skill", "trap", run, None, **fields)
    write_trial(results, "baseline", "trap", 0, 1)
    write_trial(results, "skill", "gc", 0, 1, partial=True)
    page = open_page()
    expect(page.locator("header")).to_contain_text("31 with no score")
    expect(page.get_by_role("row", name="skipped: no judge")).to_contain_text("30")
    expect(cell(page, "trap", 1)).to_contain_text("no score")
    expect(page.locator("[data-case=trap] .left-out")).to_contain_text("left out of the difference")
    assert page.locator(".left-out").count() == 1
    dots = cell(page, "gc", 1).locator("i")
    looks = dots.evaluate_all("all => all.map(dot => getComputedStyle(dot).background)")
    assert looks[0] != looks[1] == looks[2]
    cell(page, "gc", 1).click()
    expect(page.locator(".standing .badge")).to_have_text("partial pass")


def test_calls_that_were_not_recorded_are_not_said_to_be_none(open_page, agent):
    agent.run("--runs", 1)
    page = open_page(stored=agent.out)
    cell(page, "a", 0).click()
    expect(page.locator(".steps p")).to_have_text("Tool calls were not recorded.")
