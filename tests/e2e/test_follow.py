"""dump --follow. A puppet waits for each step, so what is seen was seen while it ran."""

import json
import signal
import subprocess
import threading

import pytest
from harness import RECTRACE, SANITIZER, dump, rectrace

pytest_plugins = ["puppet"]
pytestmark = pytest.mark.sanitized


class Follower:
    def __init__(self, *flags):
        self.process = subprocess.Popen(
            [RECTRACE, "dump", "--follow", "--json", *flags],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.watchdog = threading.Timer(60, self.process.kill)
        self.watchdog.daemon = True
        self.watchdog.start()
        self.events = []

    def until(self, kind, name):
        for line in self.process.stdout:
            self.events.append(json.loads(line))
            if (self.events[-1]["event"], self.events[-1].get("name")) == ("span." + kind, name):
                return
        pytest.fail(f"no {kind} of {name}: {self.process.stderr.read()}")

    def rest(self):
        self.events += map(json.loads, self.process.stdout)
        self.messages = self.process.stderr.read()
        assert self.process.wait() == 0, self.messages
        self.watchdog.cancel()
        return self.events


def by_thread(events):
    threads = {}
    for event in events:
        threads.setdefault(event["thread"], []).append({**event, "seq": None})
    return threads


def steps(events):
    signs = {"span.enter": "+", "span.exit": "-"}
    return [signs[each["event"]] + each["name"] for each in events if each["event"] in signs]


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_events_come_while_the_program_runs_and_equal_a_later_dump(puppet, clock):
    program = puppet(REC_CLOCK=clock)
    program.do("+main")
    follower = Follower()
    follower.until("enter", "main")
    program.do("+first", "n20000", "w")
    follower.until("exit", "idle")
    program.do("-", "+second")
    follower.until("enter", "second")
    program.end("-", "-")
    assert by_thread(follower.rest()) == by_thread(dump(waits=True))
    assert steps(follower.events).count("-tick") == 20000


def test_the_last_events_of_a_killed_program_come_from_its_rings(puppet):
    program = puppet()
    program.do("+main")
    follower = Follower()
    follower.until("enter", "main")
    program.end("+last", "k")
    assert steps(follower.rest()) == ["+main", "+last", "-last", "-main"]
    assert follower.events[-1]["flags"] == ["open"]
    assert "rectrace recover" in follower.messages


@pytest.mark.skipif("thread" in SANITIZER, reason="forked children record nothing under TSan")
def test_a_child_that_starts_later_is_followed(puppet):
    program = puppet()
    program.do("+main", "-")
    follower = Follower()
    follower.until("exit", "main")
    program.do("f")
    follower.until("exit", "child")
    program.end()
    assert steps(follower.rest()) == ["+main", "-main", "+child", "-child"]


@pytest.mark.parametrize("flags", [("--focus", "job"), ("--thread", "worker", "--hide", "idle")])
def test_flags_select_names_and_threads_that_come_later(puppet, flags):
    program = puppet()
    program.do("+main")
    follower = Follower(*flags)
    for _ in range(2):
        program.do("w")
        follower.until("exit", "job")
    program.end("-")
    assert steps(follower.rest()) == ["+job", "-job"] * 2


def test_last_starts_near_the_end_and_a_signal_stops_in_order(puppet):
    program = puppet(REC_CLOCK="logical")  # where no wait can be among the last events
    program.do("+main", "n1000", "+recent")
    earlier = Follower()
    earlier.until("enter", "recent")
    follower = Follower("--last", "2")
    follower.until("enter", "recent")
    program.do("-")
    follower.until("exit", "recent")
    follower.process.send_signal(signal.SIGINT)
    assert steps(follower.rest()) == ["-tick", "+recent", "-recent"]
    assert program.process.poll() is None
    program.end()
    earlier.rest()


def test_a_finished_trace_is_dumped_and_flags_that_need_the_future_are_refused(puppet):
    puppet().end("+main", "-")
    assert Follower().rest() == dump(waits=True)
    for flag in "--to", "--min":
        assert f"takes no {flag}" in rectrace("dump", "-f", flag, "1s", status=2).stderr


def test_a_flight_recorder_is_refused(puppet):
    puppet(REC_KEEP="1M").do("+main")
    assert "flight recorder" in rectrace("dump", "--follow", status=2).stderr
