"""Overhead that removes itself: patching, and REC_MUTE."""

import re
from pathlib import Path

import pytest
from harness import SANITIZE, paths, record, rectrace, report, run
from reference import Trace
from tracing import compile_traced, compilers, traced, without

PROBE_COST = 4
ROUNDS = 40
WORK = {
    "work": 1,
    "work;tiny": ROUNDS * 5000,
    "work;jumps_to_tiny": ROUNDS,
    "work;jumps_to_tiny;tiny": ROUNDS,
    "work;jumps_to_tiny;tiny;rare": ROUNDS,
    "work;after": ROUNDS,
}


def hot(cc):
    return traced(cc, "-O2", "hot.c")


def times(count, tree):
    return {path: count * calls for path, calls in tree.items()}


@compilers
def test_recorded_functions_are_not_patched(cc):
    assert record(hot(cc), "one_thread").stdout == "on\n"
    assert paths() == WORK


@compilers
def test_hooks_are_patched_out_until_recording_starts(cc):
    done = run(hot(cc), "start_late", env={"REC_FULL": "wait"})
    assert done.stdout == "off\non\n"
    assert paths() == WORK
    assert rectrace("tree").stderr == ""


@compilers
def test_patching_is_safe_while_another_thread_runs_the_code(cc):
    assert run(hot(cc), "start_and_stop").stdout == 10 * "off\non\n"
    assert {path: n for path, n in paths().items() if path.startswith("work")} == WORK


@compilers
def test_filtered_functions_are_patched_out(cc):
    assert record(hot(cc), "four_threads", env={"REC_FILTER": "-tiny"}).stdout == "off\n"
    assert paths() == times(4, without(WORK, "tiny"))


@compilers
def test_code_that_cannot_be_patched_returns_early(cc):
    done = record(hot(cc), "hardened", env={"REC_FILTER": "-tiny"})
    assert (done.stdout, done.stderr) == ("on\n", "")
    assert paths() == without(WORK, "tiny")


@compilers
@pytest.mark.parametrize("callers", ["off", "on"])
@pytest.mark.parametrize("mode, count", [("one_thread", 1), ("four_threads", 4)])
def test_muting_leaves_the_rest_of_the_tree_right(cc, callers, mode, count):
    done = record(hot(cc), mode, env={"REC_MUTE": "1ms", "REC_CALLERS": callers})
    assert done.stdout == "off\n"
    assert without(paths(), "tiny") == times(count, without(WORK, "tiny"))
    assert 1000 <= report()["tiny"]["calls"] < count * WORK["work;tiny"]
    assert "unwound" not in rectrace("dump").stdout
    assert [name for name, row in report().items() if row.get("muted")] == ["tiny"]


def test_a_forked_child_knows_what_is_muted():
    record(hot("gcc"), "then_fork", env={"REC_MUTE": "1ms"})
    assert without(paths(), "tiny") == times(2, without(WORK, "tiny"))
    (child,) = Path().glob("trace.*.rtrace")
    assert report(child)["after"]["calls"] == ROUNDS
    assert "tiny" in rectrace("info", child).stdout


def test_functions_that_take_longer_than_the_limit_stay():
    Path("slow.c").write_text(
        "#include <librec.h>\n#include <unistd.h>\n"
        "void nap(void) { usleep(10); }\n"
        "int main(void) { for (int i = 0; i < 1200; i++) nap(); rec_flush(); nap(); }\n"
    )
    record(compile_traced("gcc", "slow.c", output="slow"), env={"REC_MUTE": "auto"})
    assert report()["nap"]["calls"] == 1201 and not report()["nap"].get("muted")


def test_a_logical_recording_mutes_nothing():
    done = record(hot("gcc"), "one_thread", env={"REC_MUTE": "auto", "REC_CLOCK": "logical"})
    assert "nothing is muted" in done.stderr
    assert paths() == WORK


def test_a_hidden_function_that_others_jump_to_is_patched_out():
    assert record(hot("gcc"), "jump_then_call", env={"REC_FILTER": "-tiny"}).stdout == "0 left\n"
    assert paths() == {"jumps_to_tiny": 2, "jumps_to_tiny;rare": 2}


def test_record_suggests_adaptive_timing_only_where_it_would_help():
    def suggests(*arguments):
        return "REC_TIMING=adaptive" in rectrace("record", *arguments).stderr

    Path("busy.c").write_text(
        "#include <stdlib.h>\nvoid tiny(void) {}\n"
        "int main(int n, char **v) { for (n = atoi(v[1]); n--;) tiny(); }\n"
    )
    busy = compile_traced("gcc", "busy.c", output="busy")
    assert not suggests("--", busy, "1000")
    assert not suggests("--clock", "logical", "--", busy, "1000000")
    assert not suggests("--mute", "1ns", "--", busy, "1000000")
    # Enough for some stretches to run undisturbed on a loaded machine.
    assert SANITIZE or suggests("--", busy, "5000000")
    said = rectrace("record", busy, "5000000", env={"REC_PATCH": "off"}).stderr
    assert "adaptive" not in said and (SANITIZE or "REC_MUTE=auto" in said)


def test_the_probes_cost_follows_the_events_inside_each_name():
    record(hot("gcc"), "one_thread")
    rows = report()
    inside = 2 * sum(WORK.values()) - 1
    cost = rows["work"]["probe_total_ns"] / inside
    assert 0.5 < cost < 2000
    assert rows["tiny"]["probe_self_ns"] == pytest.approx(cost * rows["tiny"]["calls"], rel=0.01)
    shown = re.search(r"at (\d+\.\d) ns an event", rectrace("report").stdout)[1]
    assert float(shown) == pytest.approx(cost, abs=0.051)
    record(hot("gcc"), "one_thread", env={"REC_CLOCK": "logical"})
    assert report()["work"]["probe_total_ns"] is None


def test_the_probe_cost_follows_the_path_in_use():
    """The first figure is the inline probe's, and that path does a small part of what this does."""
    record(hot("gcc"), "one_thread", env={"REC_CALLERS": "on", "REC_PATCH": "off"})
    changes = Trace(Path("trace.rtrace")).entries["Change"]
    costs = [change.value for change in changes if change.kind == PROBE_COST]
    assert len(costs) > 1 and costs[-1] > costs[0]
