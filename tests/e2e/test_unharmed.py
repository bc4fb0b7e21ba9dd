"""A traced program does what it would have done untraced."""

import os
import re
import shutil
import signal
import stat
from pathlib import Path

import pytest
from faults import NO_RSEQ, TINY_RING, Running, counters, need, needs_root, refusing, rings
from faults import traces, unharmed, unsanitized, unshare, warnings
from harness import LINK_SHARED, LINK_STATIC, info, paths, record, report, run

NOBODY = 65534
ENOSYS = 38
both_paths = pytest.mark.parametrize("path", [{}, NO_RSEQ], ids=["rseq", "no-rseq"])
both_links = pytest.mark.parametrize("link", [LINK_SHARED, LINK_STATIC], ids=["shared", "static"])
both_policies = pytest.mark.parametrize("full", ["wait", "drop"])


def calls():
    return {name: row["calls"] for name, row in report().items()}


@pytest.mark.parametrize("refused", [[], ["close_range"], ["close_range", "unshare"]], ids=str)
def test_no_trace_byte_lands_in_a_reused_descriptor(build, refused):
    limited = ["sh", "-c", 'ulimit -n 256 && exec "$@"', "sh"]
    program = [*refusing(build, ENOSYS, *refused), build("faults/descriptors.c"), "close_all"]
    unharmed(*limited, *program, env=TINY_RING)
    assert Path("mine").read_bytes() == b""
    assert paths() == {"before": 50_000, "after": 50_000} and info()["finished"]


@pytest.mark.parametrize("refused", [[], ["close_range"], ["close_range", "unshare"]], ids=str)
def test_descriptors_get_the_numbers_they_would_have_and_pipes_close(build, refused):
    unharmed(*refusing(build, ENOSYS, *refused), build("faults/descriptors.c"), "numbers")
    assert sum(paths(name).get("work", 0) for name in traces()[-1:]) == 10


@pytest.mark.parametrize("refused", [[], ["close_range", "unshare"]], ids=str)
def test_closed_standard_streams_stay_closed(build, refused):
    closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    unharmed(
        *refusing(build, ENOSYS, *refused), *closed, build("faults/descriptors.c"), "no_streams"
    )
    assert paths() == {"work": 10}


def test_no_handler_is_installed_and_the_programs_own_still_works(build):
    unharmed(build("faults/signals.c"), "own_faults", env=TINY_RING)
    assert paths() == {"work": 100_000, "handler": 1, "survived": 1}


@unsanitized
@both_paths
def test_a_program_may_recover_from_a_stack_overflow_inside_a_probe(build, path):
    unharmed(build("faults/signals.c"), "own_overflows", env=path, timeout=30)
    assert [calls()[name] for name in ("handler", "survived", "main")] == [3, 1, 1]


@unsanitized
def test_the_librarys_thread_takes_no_signal(build):
    done = unharmed(build("faults/signals.c"), "wait_for_signals")
    assert len(done.stdout.split()) >= 60
    assert paths() == {"work": 1 + 2000 * len(done.stdout.split())}


@pytest.mark.sanitized
@both_paths
@both_policies
@pytest.mark.parametrize("scene", ["timer_on_signal_stack", "timer_first"])
def test_a_fast_timers_spans_are_whole_and_kept_or_counted(build, scene, full, path):
    env = {**TINY_RING, **path, "REC_FULL": full}
    unharmed(build("faults/signals.c"), scene, env=env, says=None)
    handled, worked = counters()[:2]
    summary = info()
    assert summary["events"] + summary["lost"] == 4 * (handled + worked)
    parents = ["", "work;", "work;step;"]
    possible = {"work", "work;step"}
    possible |= {parent + leaf for parent in parents for leaf in ("handler", "handler;nested")}
    assert {path for path in paths() if "(unknown)" not in path} <= possible
    assert "matched no" not in warnings() and "clock jumped" not in warnings()
    if full == "wait":
        assert calls() == {"work": worked, "step": worked, "handler": handled, "nested": handled}


@unsanitized
@both_paths
def test_a_timer_may_record_inside_a_malloc_that_records(build, path):
    unharmed(build("faults/allocator.c"), "with_timer", env={**TINY_RING, **path})
    assert [calls()["handler"], calls()["allocate"]] == list(counters()[:2])


@unsanitized
@pytest.mark.parametrize("keys", [0, 40])
def test_a_threads_first_probe_does_not_allocate(build, keys):
    unharmed(build("faults/allocator.c"), "first_probe_under_lock", keys)
    assert calls()["allocated"] == 200


@unsanitized
@both_links
@pytest.mark.parametrize("worker", [[], ["worker"]])
def test_the_process_ends_with_its_last_thread_after_pthread_exit(build, link, worker):
    unharmed(build("faults/threads.c", link=link), "main_exits_first", *worker, timeout=30)
    assert paths() == {"main": 1, **{name: 1000 for name in worker}} and info()["finished"]


@both_paths
def test_errno_survives_waits_and_drops(build, path):
    for full in ("wait", "drop"):
        env = {**TINY_RING, **path, "REC_FULL": full}
        unharmed(build("faults/flood.c"), "flood", 3, 5000, env=env, says=None)
        assert info()["events"] + info()["lost"] == 3 * (5000 * 10 + 2)


def test_a_plugin_is_found_through_origin(build):
    host = build("faults/host.c")
    shutil.copy(build("faults/plugin.c", "-shared", "-fPIC"), host.parent / "plugin.so")
    assert unharmed(host, "load", "$ORIGIN/plugin.so").stdout == "loaded\n"
    assert paths() == {"main": 1, "main;plugin": 1}


@unsanitized
@both_links
def test_spans_in_constructors_and_late_destructors_are_kept(build, link):
    unharmed(build("faults/threads.c", link=link), "edges", 100)
    assert paths() == {"constructor": 1, "thread": 100, "key": 500, "atexit": 1, "destructor": 1}


@pytest.mark.sanitized
@both_paths
@both_policies
def test_exit_while_eight_threads_record_keeps_or_counts_all_before_it(build, full, path):
    env = {**TINY_RING, **path, "REC_FULL": full}
    unharmed(build("faults/threads.c"), "exit_while_busy", env=env, status=7, says=None)
    summary = info()
    assert 2 * counters()[8] <= summary["events"] + summary["lost"] <= 2 * sum(counters()[:8]) + 16
    assert summary["finished"] and (full == "drop" or not summary["lost"])


@pytest.mark.slow
@unsanitized
def test_exit_does_not_wait_for_ever_for_a_thread_stuck_in_the_library(build):
    record(build("faults/host.c"), "exit_past_stuck_thread", timeout=60)
    assert paths() == {"main": 1} and info()["finished"]


@unsanitized
@pytest.mark.parametrize("count", [4000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_memory_follows_live_threads(build, count):
    record(build("faults/threads.c"), "many", 400)
    few = counters()[0]
    record(build("faults/threads.c"), "many", count, timeout=600)
    assert counters()[0] <= few + 4096
    assert paths() == {"thread": count, "thread;work": 2 * count}
    assert info()["threads"] == count


@unsanitized
def test_two_threads_with_one_id_stay_apart(build):
    namespace = unshare("--pid", "--fork", "--mount-proc")
    record(*namespace, build("faults/threads.c"), "reuse_id", "first", "second")
    assert paths() == {"first": 1, "second": 1}
    assert [thread["tid"] for thread in info()["traces"][0]["threads"]] == [100, 100]


@unsanitized
def test_a_probe_is_no_cancellation_point(build):
    unharmed(build("faults/threads.c"), "cancel", env=TINY_RING)
    assert paths() == {"work": counters()[0]} and counters()[0] >= 200_000


@pytest.mark.parametrize("ending", [[], ["kill"]])
def test_a_span_open_across_a_restart_is_no_stray(build, ending):
    status = -signal.SIGKILL if ending else 0
    run(build("faults/host.c"), "span_across_restart", *ending, status=status)
    assert paths("first.rtrace") == {"across": 1}
    assert paths("second.rtrace") == {"inside": 1, "after": 1}
    assert "matched no" not in warnings("second.rtrace")


@pytest.mark.sanitized
@both_paths
def test_recordings_may_start_and_stop_while_threads_record(build, path):
    env = {**TINY_RING, **path, "REC_FULL": "wait"}
    assert run(build("faults/host.c"), "restarts_while_busy", 20, env=env).stderr == ""
    assert paths()["main"] == 1 and set(paths()) <= {"main", "work"}
    assert "matched no" not in warnings() and not rings()


def assert_ordinary():
    assert calls() == {"main": 1, "round": 180, "work": 90_000}


@unsanitized
@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
def test_a_sanitizer_reports_nothing(build, sanitizer):
    env = {**TINY_RING, "REC_FLUSHERS": "3"}
    unharmed(build("faults/threads.c", f"-fsanitize={sanitizer}"), "ordinary", env=env)
    assert_ordinary()


@pytest.mark.slow
@unsanitized
def test_valgrind_reports_nothing(build):
    need("valgrind")
    valgrind = ["valgrind", "-q", "--error-exitcode=1", "--leak-check=full", "--fair-sched=yes"]
    unharmed(*valgrind, build("faults/threads.c"), "ordinary", timeout=600)
    assert_ordinary()


@unsanitized
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_gdb_steps_over_a_probe(build, level):
    need("gdb")
    steps = [
        "break stepped",
        "run",
        "continue",
        *["next"] * (4 if level == "-O0" else 8),
        "print progress",
        "delete",
        "continue",
    ]
    words = [word for step in steps for word in ("-ex", step)]
    gdb = ["gdb", "-q", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    done = record(*gdb, *words, build("faults/stepping.c", level), timeout=60)
    # It began at 2. Optimized code has more places to stop at on each line.
    assert re.search(r"\$1 = [3-6]", done.stdout)
    assert "exited normally" in done.stdout and paths() == {"stepped": 3}


@needs_root
@unsanitized
def test_a_set_user_id_program_ignores_the_environment(build):
    program = shutil.copy(build("faults/host.c", link=LINK_STATIC), "privileged")
    os.chown(program, NOBODY, NOBODY)
    os.chmod(program, 0o4700)
    done = record("./privileged", "privileged")
    if done.stdout != "secure 1\n":
        pytest.skip("needs a file system that honours set-user-id")
    # Trying would have drawn a message, since that user may write nothing here.
    assert (done.stderr, traces(), rings()) == ("", [], [])


def test_traces_and_rings_are_private_whatever_the_umask(build):
    with Running(build("faults/death.c"), "serve", 1, umask=0):
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (Path("trace.rtrace"), *rings())]
        assert modes == [0o600, 0o600]


@needs_root
def test_another_users_symbolic_link_is_not_followed(build):
    os.symlink("target", "trace.rtrace")
    os.lchown("trace.rtrace", NOBODY, NOBODY)
    unharmed(build("faults/flood.c"), "flood", 1, 1, says=["symbolic link"])
    assert not Path("target").exists()
