"""rectrace ctl."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from flying import Flight, numbers, wait_for
from harness import LIBDIR, RECTRACE, SANITIZE, paths, rectrace

pytestmark = pytest.mark.sanitized


@pytest.fixture
def program(build):
    return build("flight.c")


def test_a_program_starts_paused_and_records_only_while_resumed(program):
    with Flight(program, PAUSED="1") as flight:
        flight.do("work 3")
        assert "is paused" in rectrace("ctl", flight.pid).stdout
        assert not flight.ctl("resume")["paused"]
        flight.do("work 2")
        assert flight.ctl("pause")["paused"]
        flight.do("work 4")
        assert flight.finish() == ""
    assert numbers() == [4, 5]


@pytest.mark.parametrize(
    "action, value, undo, requests, queries",
    [
        ("filter", "-query", "", 21, 1),
        ("filter", "@rules", "*", 1, 1),
        ("level", "INFO", "trace", 21, 1),
        ("sample", "request:10", "1", 3, 3),
    ],
)
def test_a_change_holds_once_it_is_answered(program, action, value, undo, requests, queries):
    Path("rules").write_text("# all of it\r\n-request/**\r\n")
    with Flight(program) as flight:
        before = flight.ctl()[action]
        assert flight.ctl(action, value)[action] != before
        flight.do("work 20")
        flight.ctl(action, undo)
        flight.do("work 1")
        flight.finish()
    calls = paths()
    assert (calls["main;request"], calls["main;request;query"]) == (requests, queries)


def test_a_snapshot_is_there_when_its_name_is_printed(program):
    with Flight(program, KEEP="1M") as flight:
        flight.do("work 3")
        path = rectrace("ctl", flight.pid, "snapshot").stdout.strip()
        assert numbers(path) == [1, 2, 3]
        assert path in rectrace("ctl", flight.pid).stdout


def test_askers_take_turns(program):
    with Flight(program, KEEP="1M") as flight:
        command = [RECTRACE, "ctl", str(flight.pid), "snapshot"]
        askers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
        assert len({asker.communicate()[0] for asker in askers}) == 4
        assert [asker.returncode for asker in askers] == [0] * 4


@pytest.mark.parametrize(
    "words, message",
    [
        (["snapshot"], "no flight recorder"),
        (["level", "loud"], "trace, debug, info, warn or error"),
        (["level"], "takes one value"),
        (["sample", "0"], "a number from 1"),
        (["filter", "@missing"], "missing"),
        (["filter", "x" * 9000], "@FILE"),
        (["pause", "now"], "takes no value"),
        (["ring", "1M"], "is no action"),
    ],
)
def test_a_bad_request_is_explained_and_changes_nothing(program, words, message):
    with Flight(program) as flight:
        assert message in rectrace("ctl", flight.pid, *words, status=2).stderr
        flight.do("work 2")
        flight.finish()
    assert paths()["main;request;query"] == 2


def test_a_wrong_pid_is_explained():
    beyond = int(Path("/proc/sys/kernel/pid_max").read_text()) + 1
    assert "there is no process" in rectrace("ctl", beyond, status=2).stderr
    assert "is not recording" in rectrace("ctl", os.getpid(), status=2).stderr
    assert "not the id of a process" in rectrace("ctl", "server", status=2).stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to become another user")
def test_another_user_is_refused(program):
    with Flight(program) as flight, open(RECTRACE, "rb") as binary:
        # By its descriptor, since that user may not be able to reach the build tree.
        done = subprocess.run(
            [f"/proc/self/fd/{binary.fileno()}", "ctl", str(flight.pid), "pause"],
            pass_fds=[binary.fileno()],
            user=65534,
            cwd="/",
            capture_output=True,
            text=True,
        )
        assert done.returncode == 2 and "another user" in done.stderr
        assert not flight.ctl()["paused"]


MAPS_A_FILE = """
import ctypes, mmap, os, sys
ctypes.CDLL(sys.argv[1])
with open(f"librec-0-{os.getpid()}-dead.rings", "w+b") as file:
    file.truncate(1 << 32)  # too large for a hole, so it comes before the rings that are in use
    held = mmap.mmap(file.fileno(), 0)
child = os.fork()
if child:
    print(child, flush=True)
sys.stdin.read()
os._exit(0)
"""


@pytest.mark.skipif(bool(SANITIZE), reason="Python cannot load a sanitizer's runtime late")
def test_only_the_rings_that_a_process_records_in_are_asked():
    """A parent maps those of its dead children, and a child that has not recorded its parent's."""
    command = [sys.executable, "-c", MAPS_A_FILE, LIBDIR / "librec.so"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = {**os.environ, "REC_OUTPUT": "trace.rtrace"}
    with subprocess.Popen(command, env=env, **pipes) as parent:
        child = int(parent.stdout.readline())
        assert "is not recording" in rectrace("ctl", child, "pause", status=2).stderr
        assert not json.loads(rectrace("ctl", parent.pid, "--json").stdout)["paused"]


def test_a_trigger_that_matches_no_name_is_pointed_out(program):
    with Flight(program, KEEP="1M") as flight:
        flight.do("work 1")
        assert rectrace("ctl", flight.pid, "trigger", "request>1h").stderr == ""
        for words in ("trigger", "reqest>1h; zzz>1h"), ():
            said = rectrace("ctl", flight.pid, *words).stderr
            assert "'reqest' matches no name recorded so far; did you mean 'request'?" in said
            assert "'zzz' matches no name recorded so far\n" in said
        flight.finish()
    said = rectrace("info").stderr
    assert "'reqest' matches no name recorded; did you mean 'request'?" in said
    assert "trigger 'request'" not in said


def test_record_names_the_snapshots_and_leads_to_the_newest(program):
    said = rectrace("record", "--trigger=request>1ns,max=1", program, input="work 1\n").stderr
    assert "took 1 snapshot: trace-snapshot-1.rtrace\n" in said
    assert said.endswith("next: rectrace slowest trace-snapshot-1.rtrace request --explain\n")
    said = rectrace("record", "--trigger=request>1h", program, input="work 1\n").stderr
    assert "took no snapshot\n" in said and said.endswith("next: rectrace tree\n")


def test_record_leads_to_the_stacks_of_a_hang(program):
    command = RECTRACE, "record", "--trigger=main>1ms,open", program
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        wait_for(Path("trace-snapshot-1.rtrace").exists)
        assert run.communicate()[1].endswith("next: rectrace stacks trace-snapshot-1.rtrace\n")
