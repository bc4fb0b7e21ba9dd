"""Slips of the user, and figures that cannot bear what is asked of them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from choices import choices, trace_of
from flying import Flight
from harness import as_json, rectrace, report, run
from tracing import traced

pytest_plugins = ["commands"]


@pytest.mark.parametrize("name", ["other.rtrace", "renamed"])
@pytest.mark.parametrize("command", ["cover --lcov", "export --format folded -o"])
def test_no_output_replaces_a_trace(command, name):
    shutil.copy(trace_of("trace.rtrace", choices(), "loop 3"), name)
    assert "would overwrite a trace" in rectrace(*command.split(), name, status=2).stderr
    assert Path(name).read_bytes() == Path("trace.rtrace").read_bytes()
    for _ in range(2):
        rectrace(*command.split(), "output")
    assert Path("output").stat().st_mode & 0o777 == 0o600


def test_no_lcov_file_is_written_without_the_binary():
    trace_of("trace.rtrace", shutil.copy(choices(), "./program"), "loop 3")
    Path("program").unlink()
    assert "recorded binary" in rectrace("cover", "--lcov", "all.info", status=2).stderr
    assert not Path("all.info").exists()


def verdicts(*limits):
    return [rectrace("report", "--fail-if", limit, status=None).returncode for limit in limits]


def test_a_limit_on_a_muted_function_is_judged_only_where_that_is_sound():
    rectrace("record", "--mute", "1ms", traced("gcc", "-O2", "hot.c"), "one_thread")
    row = report()["tiny"]
    assert row["muted"]
    more = row["calls"] + 1
    assert verdicts(f"tiny.calls>{more}", f"tiny.calls<{more}", "tiny.p99>1h") == [2, 2, 2]
    assert verdicts("tiny.calls>10", "tiny.calls<10", "work.calls>1") == [1, 0, 0]


def test_a_sample_has_percentiles_but_no_count_or_extremes(cli):
    cli.record("+job - " * 100, "--sample", "10")
    assert verdicts("job.calls>50", "job.max>5", "job.min<1", "job.p99>5") == [2, 2, 2, 0]


@pytest.mark.parametrize("clock", ["auto", "logical"])
@pytest.mark.parametrize("rule, value", [("filter", "-query"), ("level", "info")])
def test_a_change_of_rules_shows_in_every_command(build, clock, rule, value):
    with Flight(build("flight.c"), CLOCK=clock) as flight:
        flight.do("work 2")
        flight.ctl(rule, value)
        flight.do("work 2")
        flight.finish()
    for command in ("report", "tree", "dump", "info", "slowest request", "export -o out.folded"):
        assert f"a {rule} that changed" in rectrace(*command.split()).stderr
    assert f"{value} from " in rectrace("info").stdout
    assert not as_json("report")["all_traffic"] and verdicts("query.calls>3") == [2]


def test_rules_that_never_change_leave_limits_alone(cli):
    cli.record("+job - +other -", "--filter", "job")
    assert as_json("report")["all_traffic"] and verdicts("job.calls>1") == [0]


@pytest.mark.parametrize("flag, cause", [("--level=error", "REC_LEVEL"), ("--paused", "paused;")])
def test_an_empty_trace_is_put_down_to_its_cause(cli, flag, cause):
    said = cli.record("+job -", flag).stderr
    assert cause in said and "rectrace cc" not in said


def test_record_explains_a_missing_library_and_a_missing_snapshot(cli):
    assert "-rpath" in rectrace("record", "--", "sh", "-c", "exit 127", status=127).stderr
    assert "no snapshot" in cli.record("+job -", "--trigger", "job>1h", clock="auto").stderr


def test_ctl_names_the_child_of_record(cli):
    with cli.start("record", "--", "sh", "-c", "echo $$; read _", stdin=subprocess.PIPE) as parent:
        child = parent.stdout.readline().strip()
        assert f"has started {child};" in rectrace("ctl", parent.pid, status=2).stderr


def test_a_misspelt_variable_is_named(cli):
    slips = {"REC_OUPUT": "x", "REC_FITLER": "x", "REC_LEVELS": "x", "REC_MUTA": "x"}
    env = {**slips, "REC_DEVICE": "the program's own", "REC_RING": "1M"}
    for said in (run(*cli.scripted("+job -"), env=env).stderr, rectrace("doctor", env=env).stdout):
        assert sorted(re.findall(r"(\w+) is no setting", said)) == sorted(slips)
        assert "did you mean REC_OUTPUT?" in said


def test_cxx_names_match_alike_when_recording_and_reading():
    def names(*flags):
        return set(report(*flags))

    def recorded(rules):
        rectrace("record", "--filter", rules, traced("gcc", "-O0", "library.cc"))
        return names()

    assert recorded("twice<int>") == {"twice<int>"}
    kept = recorded("-std::*")
    assert "main" in kept and not [name for name in kept if name.startswith("std::")]
    assert len(recorded("*")) > len(kept) and names("--hide", "std::*") == kept
    assert names("--focus", "area") == {"area(int)", "area(int, int)"}
    assert verdicts("twice.calls>0") == [1]


def test_record_says_when_an_earlier_trace_has_gone_with_no_successor(cli):
    assert "removed" not in cli.record("+job -").stderr + cli.record("+job -").stderr
    assert "earlier trace.rtrace was removed" in rectrace("record", "--", "true").stderr
    assert "removed" not in rectrace("record", "--", "true").stderr
