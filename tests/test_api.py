"""The two packages as a notebook or a pytest suite uses them."""

import inspect
import subprocess
import sys

import pytest

import casekit
import casekit.cli
import runner
import runner.cli


def test_the_main_job_returns_values_and_prints_nothing(suite, capfd):
    casekit.synth_trace("anr", out="t.pftrace")
    written = casekit.new("anr-why", trace="t.pftrace")
    assert [finding.rule for finding in casekit.validate("cases")] == ["unmeasured"]
    assert casekit.validate("cases", only="lint,truth") == []
    assert casekit.grade("cases/anr-why", "\n\n".join(written.facts)).passed
    assert not casekit.grade("cases/anr-why", "Nothing happened.").passed
    with casekit.open_trace("t.pftrace") as trace:
        assert trace.query("SELECT 7 AS n").dicts() == [{"n": 7}]
    assert casekit.query("t.pftrace", "SELECT 7").rows == [(7,)]
    assert runner.run(agent="oracle", runs=8, out="old").is_complete
    runner.run(agent="nop", runs=8, out="new")
    report = runner.compare("old", "new")
    assert "worse" in report.headlines[0]
    assert not report.gate
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "call",
    [
        lambda: casekit.new("anr-why", trace="gone.pftrace"),
        lambda: casekit.validate("gone"),
        lambda: casekit.validate(only="spelling"),
        lambda: casekit.grade("gone", "text"),
        lambda: casekit.open_trace("gone"),
        lambda: casekit.query("gone", "SELECT 1", trace_processor="gone"),
        lambda: runner.run(agent="nobody"),
        lambda: runner.run(agent="oracle", runs=-1),
        lambda: runner.grade("gone"),
        lambda: runner.compare("gone", "too"),
    ],
)
def test_bad_input_raises_casekit_error(suite, call):
    with pytest.raises(casekit.CasekitError):
        call()


def test_importing_the_packages_loads_nothing_else():
    code = "import sys, casekit, runner; print(*sorted(sys.modules))"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = [name for name in loaded if name.startswith(("casekit", "runner", "click", "yaml"))]
    assert ours == ["casekit", "casekit.lazy", "runner"]


FUNCTIONS = {"try": "grade", "synth": "synth_trace"}
ONLY_FOR_A_TERMINAL = {"format", "strict", "fail_on_regression"}


@pytest.mark.parametrize(
    ("package", "name"),
    [(package, name) for package in (casekit, runner) for name in package.cli.COMMANDS],
)
def test_each_flag_is_a_keyword_of_the_commands_function(package, name):
    function = getattr(package, FUNCTIONS.get(name, name))
    options = [p for p in package.cli.main.get_command(None, name).params if p.opts[0][0] == "-"]
    flags = {max(option.opts, key=len).strip("-").replace("-", "_") for option in options}
    assert function.__doc__
    assert flags - ONLY_FOR_A_TERMINAL <= set(inspect.signature(function).parameters)
