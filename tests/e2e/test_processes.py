"""Programs that fork, spawn and exec."""

import pytest
from faults import NO_RSEQ, TINY_RING, Running, alone, counters, rings, traces, unharmed
from faults import unsanitized, warnings
from harness import SANITIZER, dump, info, paths, rectrace, report

pytestmark = pytest.mark.skipif(
    "thread" in SANITIZER, reason="forked children record nothing under TSan"
)


@pytest.fixture
def forks(build):
    return build("faults/forks.c")


def calls(*arguments):
    return {name: row["calls"] for name, row in report(*arguments).items() if row["calls"]}


@pytest.mark.sanitized
@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "no-rseq"])
def test_a_child_has_its_own_trace_with_the_inherited_spans_marked(forks, env):
    unharmed(forks, "in_spans", env=env)
    assert paths(alone("trace.rtrace")) == {
        "outer": 1,
        "outer;before": 3,
        "outer;inner": 1,
        "outer;inner;parent": 7,
    }
    (child,) = traces("trace.*.rtrace")
    assert paths(alone(child)) == {"outer;inner;child": 5}
    inherited = {event["name"] for event in dump(alone(child)) if "inherited" in str(event)}
    assert inherited == {"outer", "inner"}
    assert calls() == {"outer": 1, "before": 3, "inner": 1, "parent": 7, "child": 5}
    parent, child = info()["traces"]
    assert child["parent_pid"] == parent["pid"] and info()["finished"]
    assert "matched no" not in warnings()


def test_each_thread_keeps_the_spans_that_it_inherited(forks):
    unharmed(forks, "from_two_threads")
    assert paths() == {"first": 1, "second": 1, "first;child": 1}


@pytest.mark.sanitized
@unsanitized
@pytest.mark.parametrize("scene, path", [("exits_lost", "child"), ("enters_lost", "known;child")])
def test_a_child_gets_no_false_parent_from_a_stack_that_was_dropped(build, scene, path):
    env = {**TINY_RING, "REC_FULL": "drop"}
    unharmed(build("faults/fork_in_gap.c"), scene, env=env, says=None)
    assert info(alone("trace.rtrace"))["lost"]
    child = alone(*traces("trace.*.rtrace"))
    assert paths(child) == {path: 1}


@unsanitized
def test_under_wait_a_slow_output_costs_a_child_no_parent(build):
    unharmed(build("faults/fork_in_gap.c"), "held_up")
    assert paths() == {"known": 1, "known;child": 1}


def test_forks_during_flushes_double_nothing(forks):
    unharmed(forks, "during_flushes", 10, env=TINY_RING)
    assert calls() == {"main": 1, "busy": counters()[0], "child": 1000}
    assert len(traces()) == 11


@pytest.mark.parametrize("middle", [[], ["middle"]])
def test_a_daemon_is_recorded_beside_its_first_process(forks, middle):
    unharmed(forks, "daemonize", *middle)  # returns once the daemon has closed its output
    assert paths() == {"main": 1, "main;daemon": 9, **{f"main;{name}": 1 for name in middle}}
    assert len(traces()) == 2 + len(middle) and info()["finished"]


def test_a_child_that_lives_on_does_not_keep_its_parents_trace_unfinished(forks):
    with Running(forks, "leave_child") as program:
        program.wait()
        program.step()
        assert [trace["finished"] for trace in info()["traces"]] == [True, False]
        assert program.finish() == ""
    assert paths() == {"parent": 1, "child": 2} and not rings()


@pytest.mark.parametrize("how", ["with_vfork", "with_spawn", "with_fork"])
def test_a_spawned_program_is_recorded_and_stays_out_of_its_parents_ring(forks, how):
    unharmed(forks, how)
    assert paths(alone("trace.rtrace")) == {"main": 1, "main;work": 4}
    assert paths() == {"main": 1, "main;work": 4, "spawned": 1}
    assert len(traces()) == 2 and info()["finished"]


def test_a_vfork_child_whose_exec_fails_leaves_no_mark(forks):
    unharmed(forks, "with_vfork", "/nonexistent")
    assert paths() == {"main": 1, "main;work": 4}


@pytest.mark.parametrize("env", [{}, NO_RSEQ], ids=["rseq", "no-rseq"])
def test_a_child_that_skips_the_fork_handlers_stays_out_of_its_parents_ring(forks, env):
    unharmed(forks, "without_handlers", env={**TINY_RING, **env})
    assert paths() == {"main": 1, "main;work": 4} and info()["finished"]


def test_recording_goes_on_after_a_failed_exec_and_in_the_next_image(forks):
    unharmed(forks, "exec_twice")
    assert paths() == {"main": 1, "main;work": 4, "spawned": 1}
    first, second = info()["traces"]
    assert first["pid"] == second["pid"] and info()["finished"] and not rings()
    assert "main" in rectrace("stacks").stdout


@unsanitized
def test_a_child_may_first_record_inside_its_own_malloc(build):
    unharmed(build("faults/allocator.c"), "in_child")
    assert calls()["child"] == 1


@unsanitized
def test_a_fork_that_waits_for_mallocs_lock_lets_its_holder_add_a_name(build):
    unharmed(build("faults/allocator.c"), "new_name_during_fork", timeout=30)
    assert (calls()["new"], calls()["child"]) == (1, 1)
