"""A scripted model for the tutorial's suite. Its answers come from the rows that it is sent."""

import re

from tests.support.model import Step, call, say, shell, verdict

MODULE = "INCLUDE PERFETTO MODULE android.startup.startups;"
START = "SELECT package, dur / 1e6 AS ms FROM android_startups"
PHASE = (
    "SELECT slice_name AS phase FROM android_thread_slices_for_all_startups "
    "WHERE is_main_thread AND slice_name GLOB 'activity*' ORDER BY slice_dur DESC LIMIT 1"
)
FINDING_THE_COLUMNS = (
    "SELECT name FROM sqlite_master WHERE name GLOB '*startup*'",
    "PRAGMA table_info(android_startups)",
    "SELECT * FROM android_startups LIMIT 0",
    START,
)
ANSWER = re.compile(r"The app is (\S+)\. It started in (\S+ ms)\. The largest phase is (\w+)\.")


def _query(sql):
    return shell(f'trace_processor query phone.pftrace "{MODULE} {sql}"')


def agent(request):
    """With the skill it runs the skill's query. Without it, or if that fails, it looks around."""
    skill = re.search(r"- (\S*app-start): Explains", request.text)
    taught = re.search(r"^ +(SELECT package.*)", request.text, re.MULTILINE)
    if not skill:
        steps = [shell("trace_processor --help"), *map(_query, FINDING_THE_COLUMNS)]
    else:
        steps = [call("Skill", skill=skill[1]), _query(taught[1] if taught else "")]
        if "no such column" in request.text:
            steps += map(_query, FINDING_THE_COLUMNS)
    steps.append(_query(PHASE))
    if request.turn < len(steps):
        return steps[request.turn]
    app, ms = re.search(r'"package","ms"\n"(.+)",([\d.]+)', request.text).groups()
    phase = re.search(r'"phase"\n"(.+)"', request.text)[1]
    return say(f"The app is {app}. It started in {ms} ms. The largest phase is {phase}.")


def judge(request):
    """As the judge it passes the answer, and as the reader it reports the three claims."""
    if "You read one answer" not in request.text:
        return verdict(True)
    said = ANSWER.search(request.answer)
    values = dict(zip(("package", "How long", "phase"), said.groups(), strict=True))
    claims = []
    for number, ask in re.findall(r"^(\d)\. (.*)", request.text.partition("ASKS:")[2], re.M):
        value = next(value for word, value in values.items() if word in ask)
        item = {"quote": said[0], "value": value, "number": ""}
        claims.append({"ask": int(number), "quote": said[0], "status": "value", "items": [item]})
    return Step(verdict={"claims": claims})
