"""Commands on traces that could mislead them: forks, waits, jumps, and odd or large shapes."""

import json
import platform
import resource
from pathlib import Path

import forge
import pytest
from forge import EXIT, MARK, WORK
from harness import PROGRAMS, RECTRACE, as_json, paths, record, rectrace, report, run
from tracing import compile_traced, traced_case, unsanitized

WAIT = 16

pytestmark = unsanitized
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64")


@pytest.fixture
def forked(build):
    record(build("commands/background.c"), env={"REC_CLOCK": "logical"})


def test_the_tree_says_how_many_spans_were_inherited(forked):
    assert "request  (1 inherited)\n" in rectrace("tree").stdout
    request = as_json("tree")["roots"][0]["children"][0]
    assert (request["calls"], request["inherited"]) == (100, 1)


def test_an_inherited_span_is_no_call_in_any_figure(forked):
    rows = report()
    assert (rows["request"]["calls"], rows["request"]["total_ticks"]) == (100, 120)
    assert rows["request"]["partial"] == 0 and rows["main"]["calls"] == 1
    rectrace("report", "--fail-if", "request.max>21")
    slowest = as_json("slowest", "request", "--explain")
    assert slowest["calls"] == 100 and slowest["instances"][0]["total_ticks"] == 21
    assert "save" not in str(slowest["paths"])
    assert paths()["main;request"] == 100
    calls = sum(row["calls"] for row in rows.values())
    assert f" {calls:,} calls" in rectrace("tree").stdout
    assert f" {calls:,} calls" in rectrace("diff", "trace.rtrace", "trace.rtrace").stdout


@pytest.mark.parametrize("format", ["chrome", "zipkin"])
def test_an_inherited_span_is_not_exported_twice(forked, format):
    text = rectrace("export", "--format", format).stdout
    assert text.count('"name":"request"') == 100 and text.count('"name":"save"') == 1


def test_explain_gives_the_recorders_waits_a_row():
    codes = [WORK, EXIT] * 9 + [WORK, MARK, EXIT]
    wait = forge.mark(WAIT, values=forge.uints(0, 200))
    chunk = forge.chunk(codes, [wait], [10] * 19 + [200, 30], next_id=11)
    Path("trace.rtrace").write_bytes(forge.trace(chunk, clock=1))
    rows = as_json("slowest", "work", "--explain")["paths"]
    extra = [(row["path"], row["extra_ns"]) for row in rows]
    assert extra == [(["(recorder)"], 200), (["work"], 20)]


def test_a_warning_is_about_the_selection():
    record(traced_case("gcc", "commands/leaving.c"))
    whole = rectrace("tree").stderr
    assert "10 spans ended without an exit" in whole and "fibers" not in whole
    assert rectrace("tree", "--focus", "jump").stderr == whole
    for command in ("tree --calls --focus clean", "report --hide jump", "slowest clean"):
        assert rectrace(*command.split()).stderr == "", command


def test_a_return_over_a_suspended_fiber_draws_the_warning_about_fibers():
    record(traced_case("gcc", "commands/leaving.c"), "fiber", env={"REC_CLOCK": "monotonic"})
    said = rectrace("tree").stderr
    assert "the tree may be wrong" in said and "suggests fibers" in said
    assert rectrace("tree", "--focus", "clean").stderr == ""


def covered(program):
    record(program)
    done = rectrace("cover", "--json")
    assert done.stderr == ""
    rectrace("cover", "--lcov", "out.info")
    files = json.loads(done.stdout)["files"]
    return sorted((f["symbol"], f["calls"]) for file in files for f in file["functions"])


@pytest.mark.parametrize(
    "cc, flags, lines",
    [
        ("clang", "-O2 -fuse-ld=mold", False),
        ("clang", "-O0 -fuse-ld=mold", True),
        pytest.param("gcc", "-O2 -mcmodel=large", False, marks=x86_only),
        pytest.param("clang", "-O2 -mcmodel=large", False, marks=x86_only),
    ],
)
def test_cover_finds_the_hooks_however_they_are_called(cc, flags, lines):
    source = PROGRAMS / "commands" / "three.c"
    program = compile_traced(cc, *flags.split(), source, output="three", lines=lines)
    assert covered(program) == [("main", 1), ("never", 0), ("used", 1)]


@x86_only
def test_lines_are_not_silently_lost_to_the_large_code_model():
    command = ["cc", "--lines", "gcc", "-mcmodel=large", "-c", PROGRAMS / "commands" / "three.c"]
    assert "no lines under -mcmodel=large" in rectrace(*command).stderr


def test_a_coroutine_is_one_function_and_ran():
    program = traced_case("clang", "commands/coroutine.cc", "-O0", "-std=c++20")
    ((_, calls),) = [entry for entry in covered(program) if "job" in entry[0]]
    assert calls


def limit_time():
    resource.setrlimit(resource.RLIMIT_CPU, (15, 15))


# Each takes under a second of CPU time. A quadratic one would take several times the limit.
@pytest.mark.parametrize(
    "shape, size, commands",
    [
        ("locks", 500_000, ["stacks --during 1:1"]),
        ("cycle", 200_000, ["export --format pprof", "export --format folded"]),
        ("crowd", 29_000, ["slowest request --explain", "report"]),
        ("rows", 29_000, ["slowest request --explain"]),
        ("frames", 200_000, ["report"]),
    ],
)
def test_nothing_is_quadratic(build, shape, size, commands):
    record(build("commands/large.c"), shape, size)
    for command in commands:
        with open("out", "wb") as out:
            run(RECTRACE, *command.split(), stdout=out, preexec_fn=limit_time)
            assert 0 < out.tell() < 20 << 20, command


def test_output_that_repeats_each_path_cuts_it_and_says_so(build):
    record(build("commands/large.c"), "chain", 3000, env={"REC_CLOCK": "logical"})
    calls = paths()
    assert sum(calls.values()) == 3001 and max(path.count(";") for path in calls) == 2047
    assert "more than 2048 deep" in rectrace("export", "--format", "folded").stderr
