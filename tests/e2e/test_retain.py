"""REC_CHILDREN and REC_RETAIN, and the rings of children that have ended."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from flying import Flight, numbers, wait_for
from harness import RECTRACE, SANITIZER, info, paths, record, rectrace
from instrumenting import instrument, plain
from tracing import unsanitized, x86_64_only

forking = pytest.mark.skipif("thread" in SANITIZER, reason="children record nothing under TSan")
OFF = {"REC_CHILDREN": "off"}


@pytest.fixture
def forks(build):
    return build("faults/forks.c")


@pytest.fixture
def brood(build):
    return [build("faults/brood.c"), "serve"]


def rings():
    return os.listdir(os.environ["REC_RING_DIR"])


def files(pattern="*"):
    return {str(path) for path in Path().glob(pattern)}


def size(names):
    """In whole blocks, of those that are still there."""
    total = 0
    for name in names:
        with contextlib.suppress(FileNotFoundError):
            total += -(-os.path.getsize(name) // 4096) * 4096
    return total


@pytest.mark.parametrize(
    "scene", ["in_spans", "daemonize", "with_vfork", "with_spawn", "with_fork", "without_handlers"]
)
def test_no_descendant_records_or_is_missed(forks, scene):
    assert "librec" not in record(forks, scene, env=OFF).stderr
    assert files() == {"trace.rtrace"} and not rings()
    assert info()["all_traffic"] and info()["events"]
    assert not any(name in path for path in paths() for name in ["child", "daemon", "spawned"])


def test_an_exec_makes_no_child(forks):
    record(forks, "exec_twice", env=OFF)
    assert paths() == {"main": 1, "main;work": 4, "spawned": 1}


def test_of_the_programs_of_a_script_the_first_records(forks):
    script = f"{forks} leaf first; {forks} leaf second; true"
    rectrace("record", "--children", "off", "sh", "-c", script)
    assert files() == {"trace.rtrace"} and paths() == {"first": 1}


def test_record_says_that_a_daemon_is_left_out(forks):
    command = [RECTRACE, "record", "--children", "off", forks, "leave_child"]
    with open("said", "w") as said:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=said, stderr=said)
    assert process.wait(60) == 0
    process.stdin.close()
    assert "not recorded, since REC_CHILDREN is off" in Path("said").read_text()


@pytest.mark.slow
@unsanitized
@x86_64_only
@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_no_descendant_is_instrumented(flags):
    child = plain("faults/forks.c", *flags)
    instrument("--instrument main --children off", "sh", "-c", f"{child} leaf x; ({child} leaf y)")
    assert files() == {"trace.rtrace"} and not rings() and not info()["omissions"]


@forking
@pytest.mark.sanitized
@pytest.mark.parametrize("settings", [{}, {"KEEP": "1M"}])
def test_an_ended_child_is_recovered_while_its_parent_runs(brood, settings):
    with Flight(*brood, **settings) as parent:
        child = parent.do("fork")
        wait_for(lambda: len(rings()) == 1)
        assert paths(f"trace.{child}.rtrace") == {"main;work": 3000}


@forking
@pytest.mark.sanitized
def test_the_oldest_children_go_and_are_reported_as_removed(brood):
    with Flight(*brood, RETAIN="100K") as parent:
        living = f"trace.{parent.do('stay')}.rtrace"
        Path("trace.1.rtrace").write_text("not a trace" * 10000)
        record(*brood, env={"REC_OUTPUT": "trace.2.rtrace"}, input="")
        others = {living, "trace.1.rtrace", "trace.2.rtrace"}
        children = [f"trace.{parent.do('fork')}.rtrace" for _ in range(6)]
        wait_for(lambda: len(rings()) == 2 and size(set(children)) <= 100 << 10)
        wait_for(lambda: [7 - len(files("trace.*.rtrace") - others)] == removed())
        kept = files("trace.*.rtrace") - others
        assert 2 <= len(kept) <= 3 and kept == set(children[-len(kept) :]) and others < files()
        assert "REC_RETAIN" in rectrace("report").stderr


def removed():
    omissions = [each for each in info()["omissions"] if each["cause"] != "running"]
    return [each["count"] if each["cause"] == "removed" else each for each in omissions]


@forking
def test_record_leaves_no_more_than_is_allowed(brood):
    rectrace("record", "--retain", "0", *brood, input="fork\n" * 3)
    assert files() == {"trace.rtrace"} and removed() == [3]


@pytest.mark.sanitized
def test_a_crash_loop_is_bounded_and_keeps_the_last_moments(build):
    most = (3 * 64 + 4 * 80) << 10  # the limit, and the ends of two crashes
    for _ in range(6):
        with Flight(build("flight.c"), ROTATE="64K,3") as flight:
            assert size(files("trace-unfinished-*")) <= most
            served = flight.do("work 5000")
            flight.ctl("status")  # which empties the rings
            assert len(files("trace-rotated-*")) == 2
    with Flight(build("flight.c"), ROTATE="64K,3"):
        crashes = [info(name)["traces"][0] for name in files("trace-unfinished-????????.rtrace")]
        (latest,) = [trace["path"] for trace in crashes if trace["pid"] == flight.pid]
        assert numbers(latest)[-1] == served and size(files("trace-unfinished-*")) <= most


@pytest.mark.sanitized
def test_only_a_cap_that_was_asked_for_removes_the_latest_crash(build):
    with Flight(build("flight.c")) as flight:
        flight.do("work 3000")
    record(build("flight.c"), env={"REC_ROTATE": "64K,1"}, input="")
    (crash,) = files("trace-unfinished-*")
    assert size([crash]) > 64 << 10 and numbers(crash)[-1] == 3000
    record(build("flight.c"), env={"REC_RETAIN": "64K"}, input="")
    assert not files("trace-unfinished-*")


@pytest.mark.sanitized
def test_the_snapshots_of_ended_runs_count_and_those_of_a_living_one_do_not(build):
    def snapshot(flight):
        flight.do("work 1500")
        return Path(flight.ctl("snapshot")["snapshot"]).read_bytes()

    def kept():
        return {Path(name).read_bytes() for name in files("*-snapshot-*")}

    with Flight(build("flight.c"), KEEP="1M") as living:
        spared = snapshot(living)
        for _ in range(3):
            with Flight(build("flight.c"), KEEP="1M", RETAIN="0") as flight:
                assert kept() == {spared}
                assert {spared, snapshot(flight)} == kept()


@forking
@pytest.mark.sanitized
def test_the_oldest_of_many_files_go_while_the_parent_runs(brood):
    with Flight(*brood, RETAIN="4M") as parent:
        old, new = parent.do("fork"), parent.do("fork")
        wait_for(lambda: len(rings()) == 1)
        for pid in old, new:
            os.link(f"trace.{pid}.rtrace", str(pid))
        for number in range(2, 2000):
            pid = new if number % 100 == 0 else old
            os.link(str(pid), f"trace.{pid}-{number}.rtrace")
        newer = files(f"trace.{new}[.-]*") | {f"trace.{parent.do('fork')}.rtrace"}
        wait_for(lambda: len(rings()) == 1 and size(files("trace.*.rtrace")) <= 4 << 20)
        parent.finish()
    assert newer < files() and size(files("trace.*.rtrace")) > 3 << 20


@forking
def test_the_latest_crash_outlasts_newer_children(build, brood):
    with Flight(build("flight.c")) as flight:
        flight.do("work 500")
    record(*brood, env={"REC_RETAIN": "80K"}, input="fork\n" * 4)
    (crash,) = files("trace-unfinished-*")
    assert len(numbers(crash)) == 500 and len(files("trace.*.rtrace")) == 1


@forking
def test_a_restart_keeps_the_crash_of_a_daemon(forks):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    env = {**os.environ, "REC_OUTPUT": "trace.rtrace"}
    with subprocess.Popen([forks, "leave_child"], env=env, **pipes) as first:
        assert first.wait(60) == 0
        wait_for(lambda: len(info()["traces"]) == 2)
        daemon = info()["traces"][1]["pid"]
        wait_for(lambda: not rectrace("ctl", daemon, "status", status=None).returncode)
        os.kill(daemon, signal.SIGKILL)
        first.stdout.read()
    record(forks, "leaf", "again")
    assert files(f"trace-unfinished-*.{daemon}.rtrace")


def test_without_a_cap_nothing_goes(build):
    for settings in [{}, {}, {"ROTATE": "64K,1", "RETAIN": "all"}]:
        with Flight(build("flight.c"), **settings) as flight:
            flight.do("work 3000")
    assert len(files("trace-unfinished-*")) == 2
