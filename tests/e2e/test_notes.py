"""Notes are short and bear on the answer, hints lead to a screenful, and --quiet drops both."""

import re
import shlex
from pathlib import Path

import pytest
from golden import FOLDER, traces
from harness import as_json, lines, record, rectrace
from surface import commands
from timed import write_timed
from tracing import traced

pytest_plugins = ["commands"]

SCREENFUL = 60
GAPS = FOLDER / "valid" / "gaps.rtrace"


def said(*arguments, **options):
    return rectrace(*arguments, waits=True, **options).stderr


def follow_hints(text):
    """The output of each command that `text` suggests."""
    hints = re.findall("[Nn]ext: rectrace (.*)", text)
    assert hints
    return {hint: lines(*shlex.split(hint)) for hint in hints}


@pytest.mark.parametrize("command", ["tree", "report", "tree --inverted", "dump", "slowest job"])
@pytest.mark.parametrize("wait, is_told", [(490, False), (510, True)])
def test_a_wait_is_told_from_a_twentieth_of_the_time(command, wait, is_told):
    write_timed(f"+job 1000 held:{wait} 10000 -")
    assert ("held threads up 1 time" in said(*command.split())) == is_told


def test_a_wait_is_weighed_against_what_is_selected():
    write_timed("+loop +job 500 held:400 1000 - +job 3000 - +store 100000 - -")
    assert said("tree") == said("tree", "--focus", "store") == ""
    assert said("slowest", "job", "--limit", 1) == ""
    for flags in ("tree", "--focus", "job"), ("report", "--to", "2us"), ("slowest", "job"):
        assert "held threads up 1 time, for 400 ns" in said(*flags)


def test_an_inverted_tree_tells_only_of_the_waits_within_its_focus():
    write_timed("+loop +job 500 held:400 1000 - +store 1100 - -")
    assert "held threads up" in said("tree", "--inverted", "--focus", "job")
    assert said("tree", "--inverted", "--focus", "store") == ""
    assert "held" not in said("tree", "--inverted", "--focus", "job", "--min", "1ms")


def test_a_command_in_a_note_names_the_trace():
    write_timed("+job 1000 held:900 2000 -")
    assert "`rectrace dump | grep" in said("tree")
    Path("trace.rtrace").rename("my run.rtrace")
    assert "`rectrace dump 'my run.rtrace' | grep" in said("tree", "my run.rtrace")
    assert "`rectrace info 'my run.rtrace'`" in said(
        "tree", "my run.rtrace", "--thread=9", status=2
    )


def test_estimates_are_told_only_if_the_answer_has_some():
    record(traced("gcc", "-O2", "adaptive.c"), "one_thread", env={"REC_TIMING": "adaptive"})
    assert "times are estimated" in said("report", "--focus", "tiny")
    assert "times are estimated" not in said("report", "--depth", 1)
    assert "times are estimated" not in said("stacks")


def test_the_notes_on_the_golden_traces_are_short():
    transcripts = (path.with_suffix(".txt") for path in traces("valid") + traces("invalid"))
    text = "".join(path.read_text() for path in transcripts)
    notes = re.findall("(?m)^rectrace: (?!error)(?:warning: )?(.*)", text)
    assert len(notes) > 20
    for note in notes:
        assert len(re.sub(r"\S*(\.rtrace|/)\S*", "", note)) <= 120, note


def test_every_command_takes_quiet():
    for command in commands():
        assert "-q, --quiet" in rectrace(command, "--help").stdout


@pytest.mark.parametrize("command", ["tree", "report", "info", "stacks", "export --format folded"])
def test_quiet_drops_warnings_and_changes_no_result(command):
    loud, quiet = (rectrace(*command.split(), GAPS, *flag) for flag in ((), ("-q",)))
    assert "lost" in loud.stderr and quiet.stderr == "" and quiet.stdout == loud.stdout


def test_quiet_keeps_errors_verdicts_and_statuses(cli):
    assert not as_json("report", "--quiet", GAPS)["all_traffic"]
    assert cli.record("+job - x3", "--quiet", status=3).stderr == ""
    assert "Next" not in rectrace("slowest", "job", "-q").stdout
    assert "failed" in said("report", "-q", "--fail-if", "job.calls>0", status=1)
    assert "selects nothing" in said("tree", "-q", "--focus", "jib", status=2)
    assert "cannot run" in said("record", "-q", "./absent", status=127)
    assert "no trace was written" in said("record", "-q", "true")


@pytest.mark.parametrize("calls, is_listed", [(10, True), (20_000, False)])
def test_the_hints_of_slowest_lead_to_a_screenful(cli, calls, is_listed):
    steps = ["+request", *(step for i in range(calls) for step in (f"+f{i % 500}", "-")), "-"]
    shown = follow_hints(cli.record(steps, clock="auto").stderr)
    for flags in (), ("--explain",):
        hints = follow_hints(rectrace("slowest", "request", *flags).stdout)
        assert any("--calls" in hint for hint in hints) == is_listed
        shown |= hints
    assert all(0 < len(output) <= SCREENFUL for output in shown.values())


def test_many_busy_threads_take_a_screenful_during_a_span():
    write_timed("+request 1000 -", *["+job 500 - +store 1000 -"] * 100)
    shown = follow_hints(rectrace("slowest", "request").stdout)["stacks --during 1:1"]
    assert len(shown) <= SCREENFUL and shown[-1].startswith("92 more")
    assert sum(" job" in line for line in lines("stacks", "--during", "1:1", "--all")) == 100


def test_the_hint_after_a_death_among_many_threads_leads_to_a_screenful(cli):
    done = cli.record("{worker +job " * 40 + "k9", status=-9)
    assert all(0 < len(output) <= SCREENFUL for output in follow_hints(done.stderr).values())
