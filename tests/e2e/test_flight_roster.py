"""A flight recorder keeps its idle threads, and they take none of its store."""

from collections import Counter
from pathlib import Path

import pytest
from flying import Flight, numbers
from harness import SANITIZER, as_json, info, record, rectrace

pytestmark = pytest.mark.sanitized

DEPTH = 20
# Their open spans would fill a store of 64K about twice, or under a sanitizer most of it.
IDLERS = 200 if SANITIZER else 600
WRAP = "work 20000"
# A request takes under 32 bytes, so this many fill less than the store.
FAIR_SHARE = 2000


@pytest.fixture
def program(build):
    return build("idlers.c")


def stacks(*arguments):
    """How many threads have each name and stack."""
    threads = as_json("stacks", *arguments)["threads"]
    return Counter(
        (thread["name"], *(span["name"] for span in reversed(thread["spans"])))
        for thread in threads
        if thread["spans"] and thread["spans"][-1]["name"] != "main"
    )


def idle(depth=DEPTH, name="idlers"):
    return (name, *["idle"] * depth)


def assert_whole(served, expected, *arguments):
    found = numbers(*arguments)
    assert len(found) >= FAIR_SHARE and found == list(range(found[0], served + 1))
    assert stacks(*arguments) == expected
    assert info(*arguments)["lost"] == 0
    assert "damaged" not in rectrace("report", *arguments).stderr


@pytest.mark.parametrize("settings", [{}, {"CLOCK": "logical"}, {"FLUSHERS": "3"}], ids=str)
@pytest.mark.parametrize("end", ["exit", "kill"])
def test_idle_threads_stay_and_leave_the_store_to_the_busy_one(program, settings, end):
    expected = {idle(): IDLERS}
    with Flight(program, KEEP="64K", **settings) as flight:
        flight.do(f"idle {IDLERS}")
        served = flight.do(WRAP)
        assert_whole(served, expected)
        assert_whole(served, expected, flight.ctl("snapshot")["snapshot"])
        if end == "exit":
            assert flight.finish() == ""
    assert_whole(served, expected)
    rectrace("recover")
    assert_whole(served, expected)


def test_new_names_at_the_exit_evict_nothing(program):
    with Flight(program, KEEP="64K") as flight:
        flight.do(f"idle {IDLERS}")
        served = flight.do(WRAP)
        flight.do("rename")
        flight.finish()
    assert_whole(served, {idle(name="renamed"): IDLERS})


def test_a_triggered_snapshot_holds_its_slow_span_and_the_idle_threads(program):
    with Flight(program, KEEP="64K", TRIGGER="request>5ms,after=1h,before=1h") as flight:
        flight.do(f"idle {IDLERS}")
        flight.do(WRAP)
        served = flight.do("slow 6")
        flight.finish()
    assert_whole(served, {idle(): IDLERS}, "trace-snapshot-1.rtrace")


def test_a_thread_that_wakes_to_crash_has_its_whole_stack(program):
    with Flight(program, KEEP="64K") as flight:
        flight.do(f"idle {IDLERS}")
        served = flight.do(WRAP)
        print("crash", file=flight.process.stdin, flush=True)
        assert flight.process.wait() == -9
    assert_whole(served, {idle(): IDLERS - 1, (*idle(), "fatal"): 1})


def test_a_stack_is_not_shown_once_its_thread_has_moved_on(program):
    with Flight(program, KEEP="64K") as flight:
        flight.do("idle 2")
        flight.do(WRAP)
        for depth in (2 * DEPTH, 3 * DEPTH):
            assert_whole(flight.do("deepen"), {idle(): 1, idle(depth): 1})
            assert_whole(flight.do(WRAP), {idle(): 1, idle(depth): 1})
        flight.do("leave")
        assert_whole(flight.do(WRAP), {idle(): 1})


def test_a_thread_that_takes_over_an_idle_ones_ring_stays_too(program):
    with Flight(program, KEEP="64K") as flight:
        flight.do("idle 1")
        flight.do(WRAP)
        flight.do("replace")
        served = flight.do(WRAP)
    assert_whole(served, {idle(): 1})


def test_a_stack_too_deep_for_the_store_is_whole_at_the_exit_and_is_no_damage(build):
    Path("script").write_bytes(b"+deeper\0" * 30000)
    record(build("script.c"), "script", env={"REC_KEEP": "64K"})
    (thread,) = as_json("stacks")["threads"]
    assert [span["name"] for span in thread["spans"]] == ["deeper"] * 30000
    assert info()["lost"] and not info()["damaged"]


def test_a_thread_outlives_a_kill_in_the_ring_of_one_that_is_forgotten(program):
    with Flight(program, KEEP="64K", TIMING="adaptive") as flight:
        flight.do("idle 1")
        flight.do("leave")
        served = flight.do(WRAP)
        print("usurp", file=flight.process.stdin, flush=True)
        flight.process.wait()
    assert_whole(served, {idle(): 1})
