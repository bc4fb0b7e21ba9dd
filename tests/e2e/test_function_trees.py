"""The call trees of traced functions are exact, however control moves."""

from pathlib import Path

import pytest
from harness import info, paths, record, rectrace, report, run
from tracing import CLANG, SOURCES, compile_traced, compilers, levels
from tracing import scene, traced, tree_of, unsanitized

every_hook = pytest.mark.parametrize("cc", ["gcc", CLANG, "plain"])


@every_hook
@levels
def test_tail_calls_are_shown_under_their_caller(cc, level):
    assert scene(traced(cc, level, "shapes.c"), "tails") == {
        "middle": 3,
        "middle;last": 3,
        "middle;last;leaf": 3,
        "indirect": 3,
        "indirect;middle": 3,
        "indirect;middle;last": 3,
        "indirect;middle;last;leaf": 3,
        "to_libc": 3,
        "after": 3,
    }


def test_endless_tail_recursion_takes_no_stack():
    record(traced("gcc", "-O2", "shapes.c"), "endless_tails", env={"REC_CLOCK": "logical"})
    rows = report()
    assert (rows["ping"]["calls"], rows["pong"]["calls"]) == (1500001, 1500000)
    assert paths("--depth", "3")["main;endless_tails;after"] == 1


@every_hook
@levels
def test_alloca_does_not_confuse_exits(cc, level):
    assert scene(traced(cc, level, "shapes.c"), "growing_frames") == {
        "grow": 1,
        "grow;leaf": 1,
        "grow;grow": 1,
        "grow;grow;leaf": 1,
        "grow;grow;grow": 1,
        "grow;grow;grow;leaf": 1,
        "after": 1,
    }
    assert rectrace("tree").stderr == ""


@every_hook
@levels
def test_recursion_counts_its_time_once(cc, level):
    record(traced(cc, level, "shapes.c"), "recursion")
    rows = report()
    assert [rows[name]["calls"] for name in ("descend", "ping", "pong")] == [11, 3, 3]
    assert 49e6 <= rows["descend"]["total_ns"] <= rows["recursion"]["total_ns"]
    assert sum(row["self_ns"] for row in rows.values()) == rows["main"]["total_ns"]


@every_hook
@levels
def test_spans_nest_among_functions(cc, level):
    assert scene(traced(cc, level, "shapes.c"), "spans") == {
        "outer": 1,
        "outer;inner": 1,
        "outer;inner;scope": 1,
        "outer;inner;scope;leaf": 1,
        "after": 1,
    }


@every_hook
def test_functions_may_wrap_the_span_calls(cc):
    assert scene(traced(cc, "-O2", "shapes.c"), "wrapped_spans") == {
        "begin": 1,
        "begin;wrapped": 1,
        "begin;wrapped;leaf": 1,
        "begin;wrapped;end": 1,
        "after": 1,
    }
    assert rectrace("tree").stderr == ""


@compilers
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-D_FORTIFY_SOURCE=2"]], ids=str)
def test_the_call_after_a_longjmp_sits_under_the_catcher(cc, flags):
    program = traced(cc, *flags, "jumps.c")
    assert scene(program, "long_jumps") == {
        "dive": 3,
        "dive;dive": 3,
        "dive;dive;dive": 3,
        "after": 3,
    }
    assert rectrace("dump").stdout.count("unwound") >= 9
    assert scene(program, "into_recursion") == {
        "nest": 1,
        "nest;nest": 1,
        "nest;nest;nest": 1,
        "nest;nest;nest;nest": 1,
        "nest;nest;after": 1,
        "leaf": 1,
    }


def test_depth_does_not_creep_when_jumps_go_unreported():
    tree = scene(traced("plain", "-O2", "jumps.c"), "long_jumps")
    assert tree["dive"] == tree["dive;dive;dive"] == 3


@compilers
@levels
def test_signal_stacks_may_lie_anywhere(cc, level):
    tree = tree_of(traced(cc, level, "jumps.c"), "on_three_stacks")
    assert tree == {
        "main": 1,
        "catch_signals": 3,
        "catch_signals;interrupted": 18,
        "catch_signals;interrupted;handler": 18,
        "catch_signals;interrupted;handler;leaf": 18,
        "catch_signals;interrupted;leaf": 9,
        "catch_signals;after": 18,
    }


@pytest.mark.parametrize(
    "build",
    [["gcc"], ["gcc", "-fexceptions"], pytest.param(["clang", "-fexceptions"], marks=unsanitized)],
    ids=str,
)
@levels
def test_clean_up_after_pthread_exit_and_cancellation(build, level):
    assert tree_of(traced(*build, level, "jumps.c"), "end_threads") == {
        "main": 1,
        "doomed": 2,
        "doomed;block": 2,
        "doomed;block;block": 2,
        "doomed;clean_up": 2,
        "destroy_value": 2,
    }


@every_hook
@levels
def test_exceptions_land_under_the_catcher(cc, level):
    program = traced(cc, level, "throws.cc")
    dives = {"dive": 1, "dive;Guard::~Guard": 1, "dive;dive": 1, "dive;dive;Guard::~Guard": 1}
    assert scene(program, "exceptions") == {
        "rethrow": 3,
        **{f"rethrow;{path}": 3 for path in dives},
        "rethrow;after": 3,
        "after": 3,
    }
    assert tree_of(program, "end_thread", under="doomed") == dives


def vector_flags():
    with open("/proc/cpuinfo") as file:
        features = file.read().split()
    return [f"-m{name}" for name in ("avx", "avx512f") if name in features]


@compilers
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"REC_OUTPUT": ""},
        {"REC_RING": "64K"},
        {"REC_RING": "64K", "REC_FULL": "drop"},
        {"REC_CLOCK": "monotonic"},
        {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"},
        {"REC_MUTE": "auto", "REC_RING": "64K"},
        {"REC_FILTER": "-add_*,-file:none.c,pass_integers/**"},
        {"REC_CALLERS": "on"},
    ],
    ids=str,
)
def test_registers_and_errno_survive_every_path(cc, settings):
    program = traced(cc, "-O2", *vector_flags(), "registers.c")
    assert record(program, env=settings).stdout == "unchanged\n"


@every_hook
def test_dropping_keeps_the_count_and_the_parents(cc):
    program = traced(cc, "-O2", *vector_flags(), "registers.c")
    whole = tree_of(program)
    record(program, env={"REC_RING": "64K", "REC_FULL": "drop"})
    assert info()["events"] + info()["lost"] == 2 * sum(whole.values())
    assert {path for path in paths() if "unknown" not in path} <= set(whole)


def test_a_program_that_is_not_recorded_leaves_nothing(tmp_path):
    assert run(traced("gcc", "-O2", "shapes.c"), "tails").stdout == "tail\n" * 3
    assert not list(tmp_path.iterdir())


@levels
def test_a_nested_function_keeps_its_place_and_its_static_chain(level):
    Path("nested.c").write_text(
        '#include "traced.h"\nLEAF(leaf)\n'
        "int main(int count, char **words) {\n"
        "	KEPT void inner(void) { leaf(); count += 2; }\n"
        "	KEPT void jumps(void) { inner(); }\n"
        "	inner(); jumps(); leaf();\n"
        "	return count != 5;\n"
        "}\n"
    )
    program = compile_traced("gcc", level, f"-I{SOURCES}", "nested.c", output="nested")
    assert set(tree_of(program)) == {
        "main",
        "main;inner",
        "main;inner;leaf",
        "main;jumps",
        "main;jumps;inner",
        "main;jumps;inner;leaf",
        "main;leaf",
    }
    assert rectrace("tree").stderr == ""
