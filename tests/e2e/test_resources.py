"""Too little room, in rings, on disks and in shared memory; and sinks that stall or go away."""

import fcntl
import os
import re
import shutil
import signal
import threading
from collections import Counter
from pathlib import Path

import pytest
from faults import TINY_RING, Running, after_mount, refusing, rings, small_disk, threads_by_name
from faults import traces, unharmed, unsanitized, wait_until, warnings
from harness import dump, info, paths, record, rectrace, report

EVENTS_IN_ROUND = 10
# Threads, rounds and rounds between flushes: enough is written even if the flusher seldom runs.
OVERFILL = (2, 300_000, 500)
EPERM, ENOSYS = 1, 38


@pytest.fixture
def flood(build):
    return build("faults/flood.c")


def flood_tree(threads, rounds):
    leaves = ["a", "a;b", "a;b;c", "a;c", "d"]
    tree = {f"t{i};{leaf}": rounds for i in range(threads) for leaf in leaves}
    return {**tree, **{f"t{i}": 1 for i in range(threads)}}


def emitted(threads, rounds):
    return threads * (rounds * EVENTS_IN_ROUND + 2)


class Pipe:
    """A sink that takes a page, and then nothing until it is resumed."""

    env = {"REC_OUTPUT": "pipe"}

    def __init__(self):
        os.mkfifo("pipe")
        self.fd = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(self.fd, fcntl.F_SETPIPE_SZ, 4096)
        self.copier = threading.Thread(target=self.copy, daemon=True)

    def copy(self):
        os.set_blocking(self.fd, True)
        with open(self.fd, "rb") as source:
            Path("trace.rtrace").write_bytes(source.read())

    def finish(self, program):
        """Takes all from now on, lets the program end, and returns its messages."""
        self.copier.start()
        messages = program.finish()
        self.copier.join()
        return messages


def status_kib(program, key):
    return int(re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{program.pid}/status").read_text())[1])


@unsanitized
def test_memory_stays_capped_while_the_sink_stalls_and_recording_resumes(flood):
    pipe, rounds = Pipe(), 400_000
    env = {**pipe.env, "REC_FULL": "drop", "REC_RING": "1M"}
    with Running(flood, "with_pauses", 4, rounds, env=env) as program:
        before = status_kib(program, "VmHWM")
        program.step()
        assert status_kib(program, "VmHWM") - before <= 4 * (1024 + 16) + 4096
        assert rings()[0].stat().st_blocks // 2 <= 4 * (1024 + 16) + 128
        assert "events were lost" in pipe.finish(program)
    summary = info()
    assert summary["lost"] and summary["events"] + summary["lost"] == emitted(4, rounds) + 40
    assert (paths()["before"], paths()["after"]) == (10, 10)


@pytest.fixture
def gappy(flood):
    """A trace of three threads that dropped most of 100,000 rounds."""
    pipe = Pipe()
    env = {**pipe.env, **TINY_RING, "REC_FULL": "drop"}
    with Running(flood, "with_pauses", 3, 100_000, env=env) as program:
        program.step()
        pipe.finish(program)


@pytest.mark.sanitized
def test_dropping_balances_each_threads_books_and_invents_no_parent(gappy):
    for index in range(3):
        thread = threads_by_name()[f"t{index}"]
        assert thread["lost"] and thread["events"] + thread["lost"] == emitted(1, 100_000)
    assert set(paths()) <= {*flood_tree(3, 1), "before", "after"}


def test_every_command_mentions_a_gap(gappy):
    for command in ("tree", "tree --calls", "report", "stacks", "dump", "export --format folded"):
        assert "lost" in rectrace(*command.split()).stderr, command
    assert re.search(r"lost +[1-9]", rectrace("info").stdout)
    assert any(event["event"] == "rec.gap" for event in dump("--thread", "t0"))


@pytest.mark.sanitized
def test_a_stack_deeper_than_the_ring_gives_unknown_parents_and_no_false_one(flood):
    pipe, dives, depth = Pipe(), 40, 6000
    env = {**pipe.env, **TINY_RING, "REC_FULL": "drop"}
    with Running(flood, "dives_with_pauses", dives, depth, env=env) as program:
        program.step()
        pipe.finish(program)
    assert info()["events"] + info()["lost"] == 2 * (dives * depth + 3)
    events = dump()
    marks_lost = int(re.search(r"lost ([\d,]+) marks", warnings())[1].replace(",", ""))
    marks = sum("counter" in event["event"] for event in events)
    assert marks + marks_lost == dives * depth
    enters = {event["id"]: event for event in events if event["event"] == "span.enter"}
    links = {
        (enters[event["parent"]]["name"], event["name"])
        for event in enters.values()
        if event["parent"] in enters
    }
    known = {link for link in links if "(unknown)" not in link}
    possible = {("outer", "main"), ("main", "even"), ("even", "odd"), ("odd", "even")}
    assert info()["lost"] and known - possible == {("outer", "after")}


def assert_cut_and_counted(trace, rounds):
    summary = info(trace)
    assert summary["events"] and summary["lost"] and not summary["finished"]
    assert summary["events"] + summary["lost"] == emitted(2, rounds)
    assert set(paths(trace)) <= set(flood_tree(2, 1))
    assert "failed" in warnings(trace) and "damaged" not in warnings(trace)


@pytest.mark.parametrize("full", ["wait", "drop"])
def test_a_full_disk_keeps_the_earlier_chunks_and_reports_the_loss(flood, full):
    with small_disk("32k") as disk:
        env = {**TINY_RING, "REC_OUTPUT": disk / "trace.rtrace", "REC_FULL": full}
        unharmed(flood, "flood", *OVERFILL, env=env, says=["No space left"])
        assert_cut_and_counted(disk / "trace.rtrace", 300_000)


@pytest.mark.parametrize("full", ["wait", "drop"])
def test_a_file_size_limit_raises_no_signal(flood, full):
    limited = ["sh", "-c", 'ulimit -f 64 && exec "$@"', "sh"]
    env = {**TINY_RING, "REC_FULL": full}
    done = unharmed(*limited, flood, "flood", *OVERFILL, env=env, says=["rings", "too large"])
    lost = int(re.search(r"(\d+) events were lost", done.messages[1])[1])
    assert info()["events"] and info()["events"] + lost == emitted(2, 300_000)
    assert not info()["finished"] and "damaged" not in warnings()


def test_a_death_after_the_disk_filled_counts_what_the_rings_held(build):
    with small_disk("16k") as disk:
        trace = disk / "trace.rtrace"
        env = {**TINY_RING, "REC_OUTPUT": trace}
        with Running(build("faults/death.c"), "serve", 500_000, env=env) as program:
            program.send_signal(signal.SIGSTOP)
            program.die()
        # The flusher may have counted a batch, and died before it gave the segments back.
        assert 0 <= info(trace)["events"] + info(trace)["lost"] - 1_000_004 <= 65536 // 16


@pytest.mark.parametrize("full", ["wait", "drop"])
def test_a_closed_pipe_raises_no_signal_and_holds_nobody_up(flood, full):
    pipe = Pipe()
    env = {**pipe.env, **TINY_RING, "REC_FULL": full}
    with Running(flood, "with_pauses", 2, 50_000, env=env) as program:
        Path("trace.rtrace").write_bytes(os.read(pipe.fd, 4096))
        os.close(pipe.fd)
        program.step()
        assert f"Broken pipe; {emitted(2, 50_000) + 20} events were lost" in program.finish()
    assert paths() == {"before": 10} and not rings()


@pytest.mark.slow
def test_exit_gives_up_on_a_sink_that_never_resumes(flood):
    pipe = Pipe()
    env = {**pipe.env, **TINY_RING, "REC_FULL": "drop"}
    unharmed(flood, "flood", 2, 300_000, env=env, says=["left unfinished"])
    os.close(pipe.fd)


def test_a_wait_for_the_sink_shows_in_the_trace(flood):
    def is_waiting(task):
        return (task / "comm").read_text() == "flood\n" and "S (sl" in (task / "status").read_text()

    pipe = Pipe()
    with Running(flood, "with_pauses", 1, 100_000, env={**pipe.env, **TINY_RING}) as program:
        program.release()
        tasks = Path(f"/proc/{program.pid}/task")
        wait_until(lambda: sum(map(is_waiting, tasks.iterdir())) == 2)
        pipe.copier.start()
        program.await_ready()
        assert program.finish() == ""
        pipe.copier.join()
    assert paths() == {**flood_tree(1, 100_000), "before": 10, "after": 10}
    assert re.search(r"rec\.wait wait_ns=[1-9]", rectrace("dump", "--depth", 1, waits=True).stdout)


@pytest.mark.parametrize("options", ["size=64k", "ro", "nr_inodes=1"])
def test_rings_fall_back_to_private_memory_with_one_message(flood, options):
    folder = os.environ["REC_RING_DIR"]
    mount = after_mount("-t", "tmpfs", "-o", options, "none", folder)
    done = unharmed(*mount, flood, "flood", 4, 20_000, says=[folder])
    assert "1 MiB" in done.messages[0] and paths() == flood_tree(4, 20_000)


def test_an_absent_ring_folder_is_named(flood):
    unharmed(flood, "flood", 2, 1000, env={"REC_RING_DIR": "/nonexistent"}, says=["/nonexistent"])
    assert paths() == flood_tree(2, 1000)


@pytest.mark.parametrize("threads, says", [(12, []), (110, ["filled up"])])
def test_a_small_ring_folder_loses_nothing(flood, threads, says):
    with small_disk("2m") as disk:
        unharmed(flood, "flood", threads, 2000, env={"REC_RING_DIR": disk}, says=says)
    assert paths() == flood_tree(threads, 2000)


def test_a_death_counts_what_the_rings_that_did_not_fit_held(flood):
    with small_disk("2m") as disk:
        with Running(flood, "with_pauses", 110, 200, env={"REC_RING_DIR": disk}) as program:
            program.step()
            program.die()
        assert shutil.disk_usage(disk).free > 256 << 10
        summary = info()
    # What is out of reach is counted in slots, and a few of each thread's are no events.
    assert 0 <= summary["events"] + summary["lost"] - emitted(110, 200) - 20 <= 110 * 20


@pytest.mark.parametrize("refused", [[], ["madvise"]], ids=str)
def test_shared_memory_that_fills_up_later_raises_no_sigbus(build, flood, refused):
    with small_disk("4m") as disk:
        command = [*refusing(build, ENOSYS, *refused), flood, "with_pauses", 4, 20_000]
        with Running(*command, env={"REC_RING_DIR": disk}) as program:
            with pytest.raises(OSError), open(disk / "filler", "wb", buffering=0) as filler:
                for _ in range(1025):
                    filler.write(bytes(4096))
            program.step()
            (message,) = program.finish().splitlines()
    assert str(disk) in message and "KiB" in message
    assert paths() == {**flood_tree(4, 20_000), "before": 10, "after": 10}


@unsanitized
@pytest.mark.parametrize("error", [ENOSYS, EPERM])
def test_optional_system_calls_may_all_be_refused(build, flood, error):
    calls = "close_range unshare madvise membarrier getrandom rseq prctl flock".split()
    unharmed(*refusing(build, error, *calls), flood, "flood", 2, 10_000, env=TINY_RING)
    assert paths() == flood_tree(2, 10_000)


@unsanitized
def test_a_limit_on_address_space_is_respected(flood):
    limited = ["sh", "-c", 'ulimit -v 200000 && exec "$@"', "sh"]
    unharmed(*limited, flood, "flood", 2, 10_000)
    assert paths() == flood_tree(2, 10_000)


def test_a_crash_loop_leaves_one_ring_file_and_whole_traces(build):
    for work in range(1, 13):
        record(build("faults/death.c"), "end", "kill", work, status=-signal.SIGKILL)
        assert len(rings()) == 1
    assert Counter(report(name)["work"]["calls"] for name in traces()) == Counter(range(1, 13))
    assert not any("recover" in warnings(name) for name in traces("trace-*"))


def test_rings_whose_traces_are_deleted_do_not_pile_up(build):
    for _ in range(14):
        record(build("faults/death.c"), "end", "kill", 1, status=-signal.SIGKILL)
        os.remove("trace.rtrace")
    assert len(rings()) <= 9


@unsanitized
def test_a_thread_may_overtake_many_that_are_getting_their_rings(build):
    record(build("faults/slow_start.c"))
    assert report()["work"]["calls"] == 65
