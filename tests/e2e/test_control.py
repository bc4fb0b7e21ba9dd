"""Starting, flushing and stopping, and settings that are wrong."""

import errno
import os
from pathlib import Path

import pytest
from harness import RECTRACE, info, paths, run

pytestmark = pytest.mark.sanitized


@pytest.fixture
def control(build):
    """Returns what each call returned, and the lines on standard error."""

    def call(*words, **env):
        done = run(build("control.c"), *words, env=env)
        return [int(line) for line in done.stdout.split()], done.stderr.splitlines()

    return call


def test_nothing_is_recorded_until_it_is_asked_for(control):
    assert control("work", "flush", "stop") == ([0, 0], [])
    assert os.listdir() == os.listdir(os.environ["REC_RING_DIR"]) == []


def test_a_start_without_options_takes_the_default_path(control):
    assert control("+before", "start", "work", "start", "-") == ([0, -errno.EALREADY], [])
    assert paths() == {"work": 1} and info()["finished"]


def test_the_environment_overrides_the_options(control):
    control("start=a.rtrace", "work", REC_CLOCK="monotonic")
    assert info("a.rtrace")["traces"][0]["clock"] == "monotonic"
    assert control("start=b.rtrace", "work", REC_OUTPUT="c.rtrace")[0] == [-errno.EALREADY]
    assert paths("c.rtrace") == {"work": 1} and not Path("b.rtrace").exists()


def test_a_flush_puts_everything_into_the_file(control):
    # With its rings out of reach, the decoder has only the file to go by.
    copy = f"$cp a.rtrace copy && rm $REC_RING_DIR/* && {RECTRACE} dump copy >seen 2>&1"
    control("start=a.rtrace", "+outer", "work", "flush", copy, "work", "-")
    assert Path("seen").read_text().count("span.enter") == 2
    assert paths("a.rtrace") == {"outer": 1, "outer;work": 2}


def test_each_restart_gives_a_trace_of_its_own(control):
    words = "start=a.rtrace +across work stop work start=b.rtrace work +new - - work stop stop"
    assert control(*words.split()) == ([0] * 5, [])
    assert paths("a.rtrace") == {"across": 1, "across;work": 1}
    assert paths("b.rtrace") == {"work": 2, "new": 1}
    assert info("a.rtrace", "b.rtrace")["finished"]
    assert os.listdir(os.environ["REC_RING_DIR"]) == []


def test_many_restarts_onto_one_path_leave_the_last(control):
    words = [word for i in range(30) for word in ("start", f"+round{i}", "work", "-", "stop")]
    assert control(*words) == ([0] * 60, [])
    assert paths() == {"round29": 1, "round29;work": 1} and os.listdir() == ["trace.rtrace"]


@pytest.mark.parametrize("word, cause", [("bad", '"huge"'), ("newer", "newer")])
def test_a_bad_option_is_refused_and_a_good_start_may_follow(control, word, cause):
    results, (message,) = control(word, "work", "start", "work")
    assert results == [-errno.EINVAL, 0] and cause in message
    assert paths() == {"work": 1}


@pytest.mark.parametrize(
    "variable, value, cause",
    [
        ("REC_CLOCK", "sundial", "auto, monotonic or logical"),
        ("REC_FULL", "spill", "drop or wait"),
        ("REC_RING", "63K", "64K"),
        ("REC_RING", "-1", "64K"),
        ("REC_RING", "99999999999999999999999G", "64K"),
        ("REC_MUTE", "5", "duration"),
        ("REC_OUTPUT", "absent/t.rtrace", "No such file"),
        ("REC_OUTPUT", "notes/t.rtrace", "Not a directory"),
        ("REC_OUTPUT", "folder", "folder"),
        ("REC_OUTPUT", "notes", "notes"),
        ("REC_OUTPUT", "x" * 5000, "4096"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_setting_gives_one_message_and_the_program_runs_on(control, variable, value, cause):
    Path("notes").write_text("Not a trace.\n")
    Path("folder").mkdir()
    results, (message,) = control("work", "flush", **{"REC_OUTPUT": "t.rtrace", variable: value})
    assert results == [0] and cause in message and "not recording" in message
    assert sorted(os.listdir()) == ["folder", "notes"]
    assert Path("notes").read_text() == "Not a trace.\n"
    assert os.listdir(os.environ["REC_RING_DIR"]) == []


def test_settings_may_be_spelled_freely(control):
    assert control("work", REC_OUTPUT="trace.rtrace", REC_FULL=" WAIT", REC_RING="1.5 MiB")[1] == []
    (trace,) = info()["traces"]
    assert trace["full"] == "wait" and 1 << 20 <= trace["ring_bytes"] <= 2 << 20
