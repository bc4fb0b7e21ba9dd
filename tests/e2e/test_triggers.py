"""Triggers on open spans, several triggers, and changing triggers, muting and timing."""

import mmap
from pathlib import Path

import pytest
from flying import Flight, wait_for
from harness import RECTRACE, SANITIZER, as_json, info, paths, record, rectrace, report
from tracing import traced_case, unsanitized, x86_64_only

FIRST = "trace-snapshot-1.rtrace"


@pytest.fixture
def program(monkeypatch):
    if SANITIZER == "thread":  # it has no shadow memory for code
        monkeypatch.setenv("REC_PATCH", "off")
    return traced_case("gcc", "hang.c")


def fired(flight):
    return [trigger["fired"] for trigger in flight.ctl()["triggers"]]


def firings():
    snapshots = sorted(Path().glob("*snapshot*.rtrace"))
    return [firing for path in snapshots for firing in info(path)["traces"][0]["fired"]]


def cause_in(snapshot, name):
    return as_json("slowest", snapshot, name, "--explain")["groups"][0]["cause"]


def heat(flight, condition):
    """Calls `tiny` until the flusher has judged it."""
    wait_for(lambda: flight.do("work 3000") or condition())


def is_unstamped():
    return report().get("tiny", {}).get("estimated")


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "how, name, causes",
    [
        ("sleep", "request", {"sleeping"}),
        ("spin", "request", {"computing"}),
        ("task", "fiber", {"computing"}),
        ("busy", "request", {"sleeping", "computing"}),
    ],
)
def test_a_hang_has_its_snapshot_before_it_is_killed(program, how, name, causes):
    with Flight(program, TRIGGER=f"{name}>100ms,open", SCHED="on") as flight:
        flight.do(how)
        wait_for(Path(FIRST).exists)
        # A machine that stalls may leave a first snapshot in doubt, or keep the thread from a core.
        causes |= {"runnable"} if "computing" in causes else set()
        if cause_in(FIRST, name) not in causes:
            wait_for(lambda: cause_in(flight.ctl("snapshot")["snapshot"], name) in causes)
    (firing,) = firings()
    assert firing["open"] and firing["name"] == name and firing["total_ns"] > 100e6
    found = as_json("slowest", FIRST, name, "--explain")
    (call,) = found["instances"]
    assert call["full_id"] == found["trigger"] == firing["full_id"]
    assert call["total_ns"] >= firing["total_ns"]
    for command in (["stacks", FIRST], ["info", FIRST], ["slowest", FIRST, name]):
        assert f"{firing['full_id']} ({name}) had been open" in rectrace(*command).stdout


@unsanitized
@x86_64_only
def test_a_deadlock_gets_one_snapshot_that_names_its_locks(program):
    script = Path("launch")
    script.write_text(f"#!/bin/sh\nexec {RECTRACE} record --locks --sched {program}\n")
    script.chmod(0o700)
    with Flight(script.absolute(), KEEP="1M") as flight:
        flight.do("deadlock")
        wait_for(lambda: "Deadlock" in rectrace("stacks").stdout)
        flight.do("set trigger request>0,open,before=0")
        wait_for(Path(FIRST).exists)
        flight.finish()
    assert len(firings()) == 1 and "Deadlock" in rectrace("stacks", FIRST).stdout
    causes = as_json("slowest", FIRST, "request", "--explain")["paths"]
    assert {"left", "right"} & {cause["lock"] for cause in causes}


def test_a_function_without_stamps_fires_while_it_hangs(program):
    with Flight(program, TRIGGER="tiny>50ms,open,cooldown=0", TIMING="adaptive") as flight:
        heat(flight, is_unstamped)
        flight.do("tiny")
        wait_for(lambda: any(firing["open"] for firing in firings()))
    assert {firing["name"] for firing in firings()} == {"tiny"}


@pytest.mark.sanitized
def test_each_open_span_fires_once_and_not_again_at_its_end(program):
    with Flight(program, TRIGGER="request>0,open,cooldown=0; request>0,max=1") as flight:
        for count in (1, 2):
            flight.do("sleep")
            wait_for(lambda: flight.ctl()["snapshots"] == count)
        flight.do("wake")
        assert fired(flight) == [2, 1]
        assert [trigger["used_up"] for trigger in flight.ctl()["triggers"]] == [False, True]
        assert "used up" in rectrace("ctl", flight.pid).stdout
        flight.finish()
    assert [firing["open"] for firing in firings()] == [True, True, False]


@pytest.mark.parametrize("step", ["dive", "set filter -request,-tiny", "set paused on"])
def test_a_span_whose_end_was_dropped_or_hidden_is_no_hang(program, step):
    with Flight(program, KEEP="8M", RING="64K", FULL="drop") as flight:
        for line in ["tiny", "wake", step] if step == "dive" else ["tiny", step, "wake"]:
            flight.do(line)
        flight.ctl("trigger", "request>0,open;tiny>0,open;dive>0,open")
        assert fired(flight) == [0, 0, 0]


@pytest.mark.sanitized
def test_triggers_that_fire_together_are_all_named_and_can_be_replaced(program):
    with Flight(program, KEEP="1M") as flight:
        flight.do("sleep")
        flight.ctl("trigger", "request>0,open;req*>1ns,open;other>1h")
        assert fired(flight) == [1, 1, 0]
        assert flight.ctl("trigger", "")["triggers"] == []
        flight.do("sleep")
        assert flight.ctl()["triggered"] == 2
        flight.finish()
    assert [firing["trigger"] for firing in firings()] == ["request>0,open", "req*>1ns,open"]
    assert "none from" in rectrace("info").stdout


def test_the_call_that_fired_is_explained_beside_a_longer_one(program):
    with Flight(program, KEEP="1M") as flight:
        flight.do("sleep")
        flight.ctl()
        flight.ctl()
        flight.do("set trigger request>0,after=0")
        flight.do("dive")
        flight.finish()
    (firing,) = firings()
    groups = as_json("slowest", FIRST, "request", "--explain")["groups"]
    assert firing["full_id"] in [call for group in groups for call in group["ids"]]


def test_a_hang_is_explained_first_and_the_hints_lead_to_it(program):
    with Flight(program, KEEP="1M") as flight:
        flight.do("tiny")
        flight.ctl()
        flight.ctl()
        for line in ["wake", "deadlock", "set trigger request>0,open,before=1h"]:
            flight.do(line)
        wait_for(Path(FIRST).exists)
    found = as_json("slowest", FIRST, "request", "--explain")
    assert found["trigger"] in found["groups"][0]["ids"]
    assert f"--during {found['trigger']}" in rectrace("slowest", FIRST, "request").stdout


@pytest.mark.parametrize(
    "text, triggers",
    [
        ("operator>>1s", ["operator>>1s"]),
        ("a;b,c>d>1500us, max=2", ["a;b,c>d>1500us,max=2"]),
        ("a>60s, OPEN,after=0.1s ; b>1s,after=100ms;", ["a>1min,open,after=100ms", "b>1s"]),
        ("a>1s;" * 32, ["a>1s"] * 32),
        ("a>1s;" * 33, "at most 32"),
        ("a>1s,b>2s", "semicolon"),
        ("a>1;b>2s", "NAME>DURATION"),
        ("a>1s,opn;b>2s", "known options: ,open"),
        ("a>2", "with a unit"),
        ("a>2s,max=0", "whole number"),
        ("a>2s,after=1", "duration with a unit"),
        ("off", []),
    ],
)
def test_how_triggers_are_spelt(program, text, triggers):
    with Flight(program, TRIGGER="old>1h") as flight:
        done = rectrace("ctl", flight.pid, "trigger", text, status=None)
        found = [trigger["trigger"] for trigger in flight.ctl()["triggers"]]
    if isinstance(triggers, str):
        assert triggers in done.stderr and found == ["old>1h"]
    else:
        assert found == triggers


def test_a_huge_trigger_is_refused_unread(program):
    assert "must be shorter" in record(program, input="", env={"REC_TRIGGER": ">" * 100000}).stderr


def test_the_flag_can_be_repeated_and_an_empty_one_starts_afresh(program):
    flags = [f"--trigger={text}" for text in ["a>1s", "", "b>2s", "c>3s,open"]]
    rectrace("record", *flags, program, input="", env={"REC_TRIGGER": "d>4s"})
    assert " b>2s; c>3s,open from" in rectrace("info").stdout


@pytest.mark.sanitized
@pytest.mark.parametrize("undo", [("mute", "off"), ("trigger", "tiny>1h")])
def test_muted_functions_come_back(program, undo):
    with Flight(program, KEEP="16M") as flight:
        assert flight.ctl("mute", "1ms")["mute_ns"] == 1000000
        heat(flight, lambda: flight.ctl()["muted"])
        assert flight.ctl(*undo)["muted"] == 0
        flight.do("tiny")
        flight.do("wake")
        flight.finish()
    calls = paths()
    assert calls["hang;request;work;tiny"] == 100 and calls["hang;request;tiny"] == 1
    assert report()["tiny"]["muted"] and "unmuted" in rectrace("info").stdout


def test_timing_changes_both_ways_and_children_inherit_the_changes(program):
    with Flight(program, TIMING="adaptive", KEEP="16M") as flight:
        heat(flight, is_unstamped)
        assert flight.ctl("timing", "all")["timing"] == "all"
        assert [flight.do(f"set {change}") for change in ["mute 1ns", "trigger a>1h"]] == [0, 0]
        flight.pid = flight.do("fork")
        status = flight.ctl()
        assert (status["timing"], status["mute_ns"], status["trigger_name"]) == ("all", 1, "a")
        flight.do("work 50000")
        flight.ctl("mute", "off")
        assert not report(status["path"])["tiny"]["estimated"]
        assert flight.ctl("timing", "adaptive")["timing"] == "adaptive"
        heat(flight, lambda: report(status["path"])["tiny"]["estimated"])
        flight.finish()


def test_a_snapshot_from_after_the_changes_has_no_marks_of_them(program):
    with Flight(program, TIMING="adaptive", KEEP="64K") as flight:
        heat(flight, is_unstamped)
        flight.ctl("timing", "all")

        def is_exact():
            flight.do("work 200000")
            return not report(flight.ctl("snapshot")["snapshot"])["tiny"]["estimated"]

        wait_for(is_exact)


@pytest.mark.parametrize(
    "settings, action, remedy",
    [
        ({}, ["trigger", "a>1s"], "REC_KEEP"),
        ({}, ["timing", "adaptive"], "start the program with REC_TIMING=adaptive"),
        ({"CLOCK": "logical"}, ["mute", "auto"], "needs times"),
    ],
)
def test_a_change_that_cannot_work_is_refused(program, settings, action, remedy):
    with Flight(program, **settings) as flight:
        before = flight.ctl()
        assert remedy in rectrace("ctl", flight.pid, *action, status=2).stderr
        assert flight.ctl() == before


def test_the_first_release_is_not_asked_for_what_it_cannot_do(program):
    with Flight(program, RING_DIR=".") as flight:
        (rings,) = Path().glob("*.rings")
        with rings.open("r+b") as file, mmap.mmap(file.fileno(), 8) as magic:
            magic[:] = b"recring1"
        assert "0.1.0" in rectrace("ctl", flight.pid, "mute", "auto", status=2).stderr
        status = flight.ctl("level", "info")
        assert (status["level"], status["muted"], status["triggers"]) == ("info", None, [])
