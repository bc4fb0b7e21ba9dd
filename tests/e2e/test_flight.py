"""REC_KEEP, snapshots and REC_TRIGGER."""

import os
import re
from pathlib import Path

import pytest
from flying import Flight, numbers, wait_for
from harness import dump, info, paths, record, rectrace, run

pytestmark = pytest.mark.sanitized

# Its 64 characters of noise have 6 bits each.
REQUEST_BYTES = 48


@pytest.fixture
def program(build):
    return build("flight.c")


def assert_newest(served, *arguments):
    found = numbers(*arguments)
    assert len(found) > 200 and found == list(range(found[0], served + 1))
    calls = paths(*arguments)
    assert calls.pop("idle") == 1
    assert set(calls) == {"main", "main;request", "main;request;query"}
    return found


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_the_exit_writes_the_newest_events_and_nothing_is_written_before(program, clock):
    with Flight(program, KEEP="128K", CLOCK=clock) as flight:
        served = flight.do("work 50000")
        assert assert_newest(served)[0] > 1
        assert os.path.getsize("trace.rtrace") < 2000
        assert flight.finish() == ""
    assert_newest(served)
    assert 64 << 10 < os.path.getsize("trace.rtrace") < 132 << 10
    assert info()["finished"]


@pytest.mark.slow
def test_after_1000_wraps_and_a_kill_the_newest_events_are_under_the_right_spans(program):
    with Flight(program, KEEP="64K") as flight:
        served = flight.do(f"work {1000 * (64 << 10) // REQUEST_BYTES}")
    found = assert_newest(served)
    rectrace("recover")
    assert not os.listdir(os.environ["REC_RING_DIR"])
    assert assert_newest(served) == found
    assert "sleeper" in rectrace("stacks").stdout


def test_a_ring_whose_last_thread_is_forgotten_is_recovered_for_the_next(program):
    with Flight(program, KEEP="64K") as flight:
        flight.do("churn")
        flight.do("work 20000")
        wait_for(lambda: "brief" not in paths())
        flight.do("churn")
    assert paths()["brief"] == 1
    assert info()["lost"] == 0


def test_a_recovery_that_was_cut_short_doubles_nothing(program):
    with Flight(program, KEEP="64K") as flight:
        served = flight.do("work 20000")
    trace = Path("trace.rtrace")
    Path("copy.rtrace").write_bytes(trace.read_bytes())
    rectrace("recover", "copy.rtrace")
    trace.write_bytes(Path("copy.rtrace").read_bytes()[:30000])
    assert assert_newest(served) == numbers("copy.rtrace")


def test_memory_stays_within_the_rings_and_the_store(program):
    def peak(requests):
        with Flight(program, KEEP="4M", RING="1M") as flight:
            flight.do(f"work {requests}")
            status = Path(f"/proc/{flight.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10

    assert peak(10 * (4 << 20) // REQUEST_BYTES) - peak(1) < (4 + 1 + 8) << 20


def test_a_signal_handler_asks_for_a_snapshot_and_earlier_ones_stay(program):
    Path("trace-snapshot-1.rtrace").write_text("an earlier run's")
    with Flight(program, KEEP="128K") as flight:
        served = flight.do("work 20000")
        assert flight.do("snapshot") == served
        wait_for(Path("trace-snapshot-2.rtrace").exists)
        last = flight.do("work 1000")
        flight.finish()
    assert_newest(served, "trace-snapshot-2.rtrace")
    assert_newest(last)
    assert Path("trace-snapshot-1.rtrace").read_text() == "an earlier run's"
    assert len(os.listdir()) == 3


def test_a_snapshot_that_is_asked_for_just_before_the_exit_is_taken(program):
    record(program, env={"REC_KEEP": "1M"}, input="work 300\nsnapshot\n")
    assert_newest(300, "trace-snapshot-1.rtrace")


def test_only_a_flight_recorder_takes_snapshots(program):
    assert record(program, input="snapshot\n").stdout == "-3\n"


@pytest.mark.parametrize("flushers", ["1", "3"])
def test_snapshots_are_whole_while_the_store_turns_over(program, flushers):
    with Flight(program, KEEP="2M", FLUSHERS=flushers) as flight:
        flight.do("spin")
        wait_for(lambda: flight.ctl()["held_bytes"] > 3 << 19)
        snapshots = [flight.ctl("snapshot")["snapshot"] for _ in range(2)]
    for snapshot in snapshots:
        found = numbers(snapshot)
        assert len(found) > 20000 and found == list(range(found[0], found[-1] + 1))
        assert paths(snapshot).keys() >= {"idle", "main", "spin;request;query"}


def test_a_snapshot_that_cannot_be_written_says_so_and_recording_goes_on(program):
    os.mkdir("trace-snapshot-0.part")
    with Flight(program, KEEP="1M") as flight:
        assert "could not be written" in rectrace("ctl", flight.pid, "snapshot", status=2).stderr
        flight.do("work 300")
        assert "1 of 1 snapshots could not be written" in flight.finish()
    assert_newest(300)


def test_the_trigger_saves_the_time_around_a_slow_span(program):
    trigger = "req*>1h, before=1.1 h, after=30h"
    with Flight(program, TRIGGER=trigger, CLOCK="monotonic") as flight:
        flight.do("work 10")
        wait_for(lambda: flight.ctl()["events"] > 40)
        for line in ["skip 36", "skip 36", "work 5"]:
            flight.do(line)
        slow = flight.do("skip 63")
        flight.do("work 5")
        wait_for(lambda: flight.ctl()["triggered"])
        assert flight.ctl()["snapshots"] == 0
        flight.finish()
    found = numbers("trace-snapshot-1.rtrace")
    assert 1 not in found and found[-11:] == list(range(slow - 5, slow + 6))
    assert paths("trace-snapshot-1.rtrace")["idle"] == 1
    assert numbers()[0] == 1


@pytest.mark.parametrize("options, files", [("cooldown=1h", 1), ("cooldown=0,max=2", 2)])
def test_the_cool_down_and_the_cap_limit_snapshots(program, options, files):
    with Flight(program, TRIGGER=f"query>5ms,after=0,{options}") as flight:
        for count in range(1, 4):
            served = flight.do("slow 6")
            wait_for(lambda: flight.ctl()["events"] >= 4 * served)
            wait_for(lambda: flight.ctl()["snapshots"] == min(count, files))
        flight.finish()
    assert len(list(Path().glob("*snapshot*"))) == files
    assert [event for event in dump("trace-snapshot-1.rtrace") if event["name"] == "query"]


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"REC_TRIGGER": "request"}, "NAME>DURATION"),
        ({"REC_TRIGGER": "request>10"}, "NAME>DURATION"),
        ({"REC_TRIGGER": ">10ms"}, "NAME>DURATION"),
        ({"REC_TRIGGER": "request>10ms,soon=1s"}, "before=DURATION"),
        ({"REC_TRIGGER": "request>10ms", "REC_CLOCK": "logical"}, "needs times"),
        ({"REC_TRIGGER": "reqest>10ms"}, "no span named 'reqest'"),
        ({"REC_TRIGGER": "request>10ms", "REC_OUTPUT": ""}, "REC_OUTPUT is not"),
        ({"REC_KEEP": "1K"}, "from 64K"),
    ],
)
def test_a_bad_setting_gets_one_message_and_the_program_runs(program, settings, message):
    done = run(program, env={"REC_OUTPUT": "trace.rtrace", **settings}, input="work 1\n")
    assert done.stdout == "1\n"
    assert message in done.stderr and done.stderr.count("\n") == 1


def test_a_stack_too_deep_for_the_store_is_counted_as_lost(build):
    Path("script").write_bytes(b"+deeper\0" * 30000)
    errors = record(build("script.c"), "script", env={"REC_KEEP": "64K"}).stderr
    assert "REC_KEEP is too small" in errors
    assert info()["lost"] == int(re.search(r"\d+", errors)[0]) > 10000
