"""However a process ends, what it recorded can be read."""

import random
import signal
from pathlib import Path

import pytest
from faults import NO_RSEQ, TINY_RING, Running, counters, rings, traces, unharmed, unsanitized
from faults import wait_until, warnings
from harness import RECTRACE, dump, info, paths, record, rectrace, report, run

ENDINGS = {
    "return": 0,
    "exit": 3,
    "_exit": 4,
    "quick_exit": 5,
    "execve": 6,
    "abort": -signal.SIGABRT,
    "segv": -signal.SIGSEGV,
    "term": -signal.SIGTERM,
    "kill": -signal.SIGKILL,
}


@pytest.fixture
def death(build):
    return build("faults/death.c")


def tree(work):
    return {"main": 1, "main;work": work, "once": 1, "blocked": 1}


@pytest.mark.parametrize("how", ENDINGS)
@pytest.mark.parametrize(
    "work, env",
    [(10, {}), (100_000, TINY_RING), (1000, NO_RSEQ), (50_000, {"REC_CLOCK": "logical"})],
    ids=["brief", "busy", "no-rseq", "logical"],
)
def test_every_span_is_kept_with_no_flush_call(death, how, work, env):
    unharmed(death, "end", how, work, env=env, status=ENDINGS[how])
    assert paths() == tree(work)
    summary = info()
    assert (summary["events"], summary["lost"]) == (2 * work + 4, 0)
    assert summary["finished"] == (how in ("return", "exit"))


def test_spans_open_at_a_death_are_marked(death):
    record(death, "end", "kill", 2, status=-signal.SIGKILL)
    exits = [line for line in rectrace("dump").stdout.splitlines() if "span.exit" in line]
    marked = {line.split()[2]: line.endswith(" open") for line in exits}
    assert marked == {"main": True, "blocked": True, "once": False, "work": False}
    stacks = rectrace("stacks").stdout
    assert "main" in stacks and "blocked" in stacks and "once" not in stacks


@pytest.mark.parametrize("how", ["_exit", "segv", "kill"])
def test_the_ending_is_told_only_where_it_was_seen(death, how):
    status = ENDINGS[how]
    record(death, "end", how, 1, status=status)
    (unseen,) = info()["traces"]
    assert (unseen["exit_status"], unseen["signal"]) == (None, None)

    run(RECTRACE, "record", "--", death, "end", how, 1, status=status)
    (seen,) = info()["traces"]
    expected = (status, None) if status > 0 else (None, -status)
    assert (seen["exit_status"], seen["signal"]) == expected
    assert paths() == tree(1) and "recover" not in warnings()


def test_a_kill_5_ms_after_the_start_leaves_names_and_a_time_scale(death):
    unharmed(death, "die_young", status=-signal.SIGKILL)
    at_least, at_most = counters()[:2]
    assert paths() == {"main": 1, "main;brief": 1}
    assert 0.99 * at_least <= report()["brief"]["total_ns"] <= 1.01 * at_most


@unsanitized
def test_a_kill_in_the_middle_of_a_write_loses_and_doubles_nothing(build, death):
    cut = build("faults/cut_write.c", "-shared", "-fPIC", link=[])
    # Past all that the start can write, however many chunks it takes.
    for limit in random.Random(1).sample(range(4000, 6000), 8):
        env = {**TINY_RING, "REC_CLOCK": "logical", "LD_PRELOAD": cut, "CUT_AFTER": limit}
        record(death, "end", "return", 10**9, env=env, status=-signal.SIGKILL)
        assert Path("trace.rtrace").stat().st_size == limit
        found = paths()
        assert found == tree(found["main;work"])
        assert "damaged" not in warnings() and "matched no" not in warnings()
        last = [event for event in dump("--last", 2, "--thread", 1) if event["name"] == "work"]
        assert last[-1]["id"] == found["main;work"] + 1
        rectrace("recover")  # or the next run would, with writes that count


def test_a_blocked_threads_span_is_in_a_live_read_and_the_final_trace(death):
    with Running(death, "serve", 1) as program:
        assert paths() == tree(1)
        assert "still being recorded" in warnings()
        (ring,) = rings()
        ring.unlink()
        wait_until(lambda: paths() == tree(1))  # now from the file alone
        program.finish()
    assert paths() == tree(1)


def test_a_blocked_threads_span_is_in_a_snapshot(death):
    with Running(death, "serve", 1, env={"REC_KEEP": "1M"}) as program:
        rectrace("ctl", program.pid, "snapshot")
        (snapshot,) = traces("trace-snapshot-*")
        assert paths(snapshot) == tree(1)
        program.die()
    assert paths() == tree(1)


def test_the_chain_of_a_stack_overflow_is_there_and_is_printed_folded(death):
    unharmed(death, "recurse", 0, 1 << 20, status=-signal.SIGSEGV)
    assert 0 <= report()["descend"]["calls"] - counters()[0] <= 1
    assert counters()[0] > 10_000
    for command in ("stacks", "tree"):
        text = rectrace(command).stdout
        assert "descend" in text and len(text.splitlines()) < 50


@pytest.mark.parametrize(
    "command",
    ["tree", "tree --json", "tree --calls", "report", "stacks --at 1000", "dump", "info"],
)
def test_a_recursion_100000_deep_is_decoded_on_a_small_stack(death, command):
    unharmed(death, "recurse", 100_000, 64 << 20, env={"REC_CLOCK": "logical"})
    assert report()["descend"]["calls"] == 100_000
    done = run("sh", "-c", f'ulimit -s 256 && exec "$0" {command}', RECTRACE)
    assert done.stdout
    if command == "tree":
        assert len(done.stdout.splitlines()) < 50


def test_a_restart_keeps_a_trace_that_is_still_being_written(death):
    with Running(death, "serve", 10) as first:
        second = unharmed(death, "end", "return", 3, says=["unfinished"])
        (aside,) = traces("trace-*")
        assert aside in second.messages[0]
        first.step()
        assert first.finish() == ""
    assert (paths(), paths(aside)) == (tree(3), tree(20))
    assert info(aside)["finished"]


def test_recover_and_the_next_recording_agree_on_the_whole_trace_of_a_crash(death):
    rectrace("record", death, "end", "kill", 3, status=None)
    before, said = paths(), rectrace("recover").stderr
    assert "whole already" in said and "will rename the trace" in said
    said = rectrace("record", death, "end", "return", 3).stderr
    assert "did not end in order, so it is kept" in said and "unfinished trace" not in said
    (aside,) = traces("trace-*")
    assert paths(aside) == before and "rename" not in rectrace("recover").stderr


def test_a_renamed_trace_is_still_recovered(death):
    with Running(death, "serve", 10) as first:
        record(death, "end", "return", 3)
        first.step()
        first.die()
    record(death, "end", "return", 3)
    (aside,) = traces("trace-*")
    assert paths(aside) == tree(20) and "recover" not in warnings(aside)


def test_a_restart_keeps_every_trace_that_was_cut_short(death):
    for work in (1, 2, 3):
        record(death, "end", "kill", work, status=-signal.SIGKILL)
    record(death, "end", "return", 4)
    assert paths() == tree(4)
    assert sorted(paths(name)["main;work"] for name in traces("trace-*")) == [1, 2, 3]


def test_a_restart_replaces_a_finished_trace_and_nothing_else(death):
    record(death, "end", "return", 1)
    unharmed(death, "end", "return", 2)
    assert traces() == ["trace.rtrace"] and paths() == tree(2)

    Path("trace.rtrace").write_text("a thesis")
    unharmed(death, "end", "return", 2, says=["not a trace"])
    assert Path("trace.rtrace").read_text() == "a thesis"
