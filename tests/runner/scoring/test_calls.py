"""Replies as real servers send them."""

import json
import os
import re
import threading
import time
from email.utils import formatdate

import pytest

from casekit.errors import CasekitError
from casekit.grading.check import GraderFault, Question
from casekit.suite.conditions import Price
from runner.outcome import Ending
from runner.planning.judge import JudgeSpec
from runner.scoring.calls import call_judge
from runner.scoring.judge import judge_prompt, parse_verdict

YES, NO = '{"evidence": "yes", "pass": true}', '{"evidence": "no", "pass": false}'


def call(url, answer="It hung.", **settings):
    judge = JudgeSpec("openai-compatible", "m", url=url, **settings)
    return call_judge(judge, judge_prompt(Question("It says so.", "", answer)), threading.Event())


def message(**fields):
    return {"choices": [{"message": fields}]}


@pytest.mark.parametrize(
    "reply",
    [
        f"Perhaps {NO}? No.</think>\n{YES}",
        f"<think>{NO}</think>{YES}",
        f"<thinking>It says {{so}}. {NO}</thinking>\n\n{YES}",
        f'Here is my verdict on "the {{answer}}":\n```json\n{YES}\n```\nI hope that helps.',
        '{"evidence": "it says </think> and <think>", "pass": true}',
        '{"evidence": "one line\nand another", "pass": true}',
        message(content=[{"type": "thinking", "text": NO}, {"type": "text", "text": YES}]),
        message(content="", reasoning_content=YES),
        message(content=None, reasoning=f"\n{YES}"),
        message(content=YES, reasoning_content=NO),
    ],
)
def test_the_verdict_is_found_among_thinking_and_prose(server, reply):
    server.reply = lambda body: reply
    assert parse_verdict(call(server.url).text).passed is True


@pytest.mark.parametrize(
    "reply",
    [
        "It passes.",
        f"The answer says {YES}, but I say {NO}",
        f"<think>So far {YES}",
        f"{YES}</think>",
        '{"pass": false, "evidence": "x", "pass": true}',
        '{"evidence": "cut", "inner": ' + YES,
        '{"a": ' * 100_000,
        '{"' * 100_000,
    ],
    ids=lambda reply: reply[:20],
)
def test_a_reply_that_is_not_one_verdict_is_none(reply):
    with pytest.raises(GraderFault):
        parse_verdict(reply)


@pytest.mark.parametrize(
    "under_a_schema",
    [(400, {}), "", message(content=None), message(reasoning_content=f"Maybe {NO}, or not")],
)
def test_a_server_that_cannot_follow_a_schema_is_asked_without_one(server, under_a_schema):
    server.reply = lambda body: under_a_schema if "response_format" in body else YES
    assert call(server.url).text == YES
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        ({"error": {"message": "Slow down", "code": 429}}, Ending.RATE_LIMIT),
        ({"error": {"message": "Invalid API key"}}, Ending.NO_LOGIN),
        ({"error": "upstream died", **message(content=YES)}, Ending.SERVER_ERROR),
        ({"choices": [{"error": {"code": 502}, "message": {"content": YES}}]}, Ending.SERVER_ERROR),
        ({"choices": [{"finish_reason": "length", "message": {}}]}, Ending.JUDGE_FAILED),
        ({"choices": []}, Ending.JUDGE_FAILED),
        ([1, 2], Ending.JUDGE_FAILED),
    ],
)
def test_an_error_inside_a_200_is_that_error(server, reply, ending):
    server.reply = lambda body: reply
    assert call(server.url).ending is ending


@pytest.mark.parametrize("end", ["", "/", "/chat/completions"])
def test_a_query_stays_at_the_end_of_the_url(server, end):
    call(f"{server.url}{end}?api-version=2024-10-21")
    assert server.requests[0]["path"] == "/v1/chat/completions?api-version=2024-10-21"


def test_no_key_is_in_a_reply_or_in_the_judges_name(server):
    key, in_url = os.environ["OPENAI_API_KEY"], "another-secret-value"
    server.reply = lambda body: {"error": f"{key} is bad at {server.requests[-1]['path']}"}
    url = f"{server.url}?code={in_url}"
    detail = call(url).detail
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {key}"
    assert "is bad at" in detail and key not in detail and in_url not in detail
    names = {JudgeSpec("openai-compatible", "m", url=each).name for each in (url, server.url)}
    assert len(names) == 1


def test_a_redirect_is_not_followed(servers):
    first, second = servers(), servers()
    first.reply = lambda body: (307, {"Location": f"{second.url}/chat/completions"})
    with pytest.raises(CasekitError, match=f"redirects to {second.url}"):
        call(first.url)
    assert second.requests == []


def test_retry_after_is_read_as_seconds_and_as_a_date(server):
    server.reply = lambda body: (429, {"Retry-After": "7"})
    assert (call(server.url).ending, call(server.url).retry_after_s) == (Ending.RATE_LIMIT, 7)
    server.reply = lambda body: (503, {"Retry-After": formatdate(time.time() + 900, usegmt=True)})
    assert call(server.url).retry_after_s == pytest.approx(900, abs=60)
    server.reply = lambda body: (429, {"Retry-After": "soon"})
    assert call(server.url).retry_after_s is None


def test_the_cost_is_the_servers_or_else_comes_from_the_price(server):
    price = Price(input=1, output=10, cached_input=0.5, cache_write=1)
    usage = {"prompt_tokens": 300, "completion_tokens": 20}
    server.usage = lambda body: usage | {"prompt_tokens_details": {"cached_tokens": 100}}
    assert call(server.url).cost_usd is None
    assert call(server.url, price=price).cost_usd == pytest.approx(450e-6)
    server.usage = lambda body: usage | {"cost": 0.25}
    assert call(server.url, price=price).cost_usd == 0.25


def tokens(body):
    """A tokeniser that splits numbers into digits, and long words in two."""
    text = " ".join(each["content"] for each in body["messages"])
    return len(re.findall(r"[A-Za-z]{1,7}|\S", text))


TABLE = "| binder:1858_1D | 11234 | 7.85 ms |\n" * 270
PROSE = "The main thread waited for a lock while another thread was working. " * 440


@pytest.mark.parametrize(
    ("answer", "window", "kept"),
    [
        (TABLE, 4096, 2050),
        (PROSE, 4096, 4096),
        (PROSE[:21_500], 4096, 4096),
        (TABLE[:7000], 4096, 4092),
        (PROSE, 3333, 3333),
        ("主线程在等待另一个线程持有的锁。" * 300, 4096, 2050),
    ],
    ids=["table", "prose", "a-little-too-long", "dense", "odd-window", "chinese"],
)
def test_a_prompt_that_the_server_cut_gets_no_verdict(server, answer, window, kept):
    server.usage = lambda body: {"prompt_tokens": kept if tokens(body) > window else tokens(body)}
    reply = call(server.url, answer)
    assert (reply.ending, reply.text) == (Ending.JUDGE_FAILED, "")
    assert f"cut the prompt to {kept:,} tokens" in reply.detail


def test_a_whole_prompt_is_not_taken_for_a_cut_one(server):
    server.usage = lambda body: {"prompt_tokens": tokens(body), "cost": 1}
    assert call(server.url, PROSE).cost_usd == 1
    words = 4096 - tokens(server.requests[0]["body"])
    exactly_a_window = PROSE[: len(PROSE) + words * 68 // 13]
    reply = call(server.url, exactly_a_window)
    assert abs(reply.prompt_tokens - 4096) <= 8
    assert (json.loads(reply.text)["pass"], reply.cost_usd) == (True, 2)
