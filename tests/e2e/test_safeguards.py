"""Slips of the user, and figures that cannot bear what is asked of them."""

import shutil
from pathlib import Path

import pytest
from choices import choices, trace_of
from harness import rectrace, report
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
