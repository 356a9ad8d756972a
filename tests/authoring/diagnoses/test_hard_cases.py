"""Traces on which a diagnosis must accept two answers, leave a fact out, or ask nothing."""

import pytest

from casekit.authoring.draft import Refusal
from casekit.synth import synthesize
from casekit.synth.phone import LAUNCHER, VSYNC, Launch, Phone
from casekit.synth.recording import MS, Recording

APP = "com.example.shop"


def start(during):
    """A cold start whose bindApplication runs `during(phone, app)`."""
    phone = Phone(Recording("test", 1))
    launcher, app = phone.app(LAUNCHER), phone.app(APP)
    launch = Launch(phone, launcher, app)
    with app.main.slice("bindApplication"):
        during(phone, app)
    for phase in ("activityStart", "activityResume"):
        app.main.work(phase, 5 * MS)
    launch.complete()
    phone.finish()
    return phone.recording.to_bytes()


def scroll(on_frame, frames=40, then=lambda phone, main: None):
    phone = Phone(Recording("test", frames))
    main = phone.app(APP).main
    for index in range(frames):
        main.wait(VSYNC)
        with main.slice(f"Choreographer#doFrame {index + 1}"):
            main.work("layout", 3 * MS)
            on_frame(main, index)
    then(phone, main)
    phone.finish()
    return phone.recording.to_bytes()


def test_a_start_with_two_causes_of_like_size_is_not_asked_about(keys):
    def during(_, app):
        app.main.work("loadFonts", 300 * MS)
        app.main.work("loadIcons", 250 * MS)

    with pytest.raises(Refusal):
        keys("why-slow-start", start(during))


def test_the_section_around_the_cause_and_its_time_pass_too(keys):
    def during(_, app):
        with app.main.slice("setUpStorage"):
            app.main.run(60 * MS)
            app.main.work("migrateTables", 300 * MS)

    found = keys("why-slow-start", start(during))
    assert found.accepted("cause") == ["migrateTables", "setUpStorage"]
    assert found.accepted("time") == pytest.approx([300, 360], rel=0.01)


def test_untraced_work_is_put_down_to_its_phase(keys):
    found = keys("why-slow-start", start(lambda _, app: app.main.run(400 * MS)))
    assert (found["cause"], found["state"]) == ("bindApplication", "running")


def test_waits_for_a_family_of_workers_are_added_up(keys):
    def during(_, app):
        for number in range(6):
            worker = app.thread(f"Worker-{number}")
            with app.main.slice("awaitShard"):
                worker.wait_for(app.main)
                worker.work(f"loadShard#{number}", 70 * MS)
                app.main.wait_for(worker)

    found = keys("why-slow-start", start(during))
    assert (found["cause"], found["thread"]) == ("loadShard#*", "Worker-*")
    assert found["time"] == pytest.approx(420, rel=0.01)


def test_waits_too_short_to_follow_are_not_blamed_on_the_section_that_waits(keys):
    def during(_, app):
        worker = app.thread("Worker")
        with app.main.slice("awaitRows"):
            for _ in range(400):
                worker.wait_for(app.main)
                worker.work("loadRow", MS)
                app.main.wait_for(worker)
                app.main.run(MS // 100)

    with pytest.raises(Refusal, match="no one section or thread"):
        keys("why-slow-start", start(during))
    assert sorted(keys("why-slow-start", start(during), needs_premise=False)) == ["state", "time"]


def test_a_lock_owner_with_no_sections_is_asked_for_by_thread_alone(keys):
    def during(phone, app):
        holder = app.thread("Writer")
        holder.until(app.main.now - MS)
        holder.run(400 * MS)
        with app.main.slice("readFlag"):
            phone.contend(app.main, holder, f"{APP}.Store.flush", f"{APP}.Store.read")

    found = keys("why-slow-start", start(during))
    assert (sorted(found), found["thread"]) == (["state", "thread", "time"], "Writer")


def test_a_thread_that_only_happens_to_deliver_a_timer_is_not_blamed(keys):
    def during(_, app):
        bystander = app.thread("Decoder")
        bystander.until(app.main.now - MS)
        with bystander.slice("decodeVideo"):
            bystander.run(400 * MS)
            with app.main.slice("backOff"):
                app.main.wait_for(bystander)
            bystander.run(300 * MS)

    with pytest.raises(Refusal, match="two methods disagree"):
        keys("why-slow-start", start(during))


def test_a_section_inside_itself_counts_once(keys):
    def on_frame(main, _):
        with main.slice("walkTree"), main.slice("walkTree"):
            main.run(4 * MS)

    found = keys("main-thread-cost", scroll(on_frame))
    assert (found["count"], found["total"]) == (40, pytest.approx(160, rel=0.01))


def test_an_unfinished_section_counts_until_the_trace_ends(keys):
    def hang(phone, main):
        main.atrace("B", "awaitUpload")
        phone.animate(phone.systemui, main.now + 2000 * MS, frames=2)

    trace = scroll(lambda main, _: main.work("bindRows", 4 * MS), then=hang)
    found = keys("main-thread-cost", trace)
    assert (found["section"], found["state"]) == ("awaitUpload", "sleeping")
    assert found["total"] > 2000


def test_a_slice_left_open_when_tracing_stops_is_no_freeze(keys):
    def stop(_, main):
        main.atrace("B", "bindRows")
        main.wait(2000 * MS)
        main.run(MS)

    with pytest.raises(Refusal):
        keys("partial-cut-off", scroll(lambda *_: None, then=stop))


def test_a_new_section_around_old_work_is_no_change_for_the_worse(keys):
    before = scroll(lambda main, _: main.run(4 * MS))
    after = scroll(lambda main, _: main.work("bindRows", 4 * MS), frames=60)
    with pytest.raises(Refusal):
        keys("what-changed", before, after)


def test_new_work_outside_any_section_is_not_taken_for_no_change(keys):
    before = scroll(lambda *_: None)
    after = scroll(lambda *_: None, then=lambda _, main: main.run(200 * MS))
    assert keys("what-changed", before, scroll(lambda *_: None, 60)) == {"direction": "unchanged"}
    with pytest.raises(Refusal, match="neither one clear change"):
        keys("what-changed", before, after)


def test_one_outlier_is_not_taken_for_a_slower_section(keys):
    before = scroll(lambda main, _: main.work("bindRows", 2 * MS))
    after = scroll(lambda main, index: main.work("bindRows", (200 if index == 7 else 2) * MS))
    with pytest.raises(Refusal, match="two methods disagree"):
        keys("what-changed", before, after)


def test_a_section_that_is_gone_is_a_change_for_the_better(keys):
    before = scroll(lambda main, _: main.work("bindRows", 4 * MS))
    found = keys("what-changed", before, scroll(lambda *_: None, frames=60))
    assert found == {"direction": "better", "section": "bindRows", "before": 4.004}


def test_traces_of_two_apps_are_not_compared(keys):
    with pytest.raises(Refusal):
        keys("what-changed", scroll(lambda *_: None), synthesize("tap-io").data)


@pytest.mark.parametrize(
    "recipe",
    [
        "why-slow-start",
        "why-slow-frame",
        "main-thread-cost",
        "claim-frames",
        "claim-cpu-wait",
        "claim-cpu-time",
        "claim-memory",
        "partial-memory",
        "partial-data-loss",
        "partial-cut-off",
        "partial-wall-time",
    ],
)
def test_nothing_is_asked_about_a_phone_on_which_nothing_goes_wrong(keys, recipe):
    with pytest.raises(Refusal):
        keys(recipe, synthesize("quiet").data)
