"""rectrace diff on traced functions and their blocks, and its commands in a real gdb."""

import itertools
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from choices import SOURCE, choices, diff, line_of, trace_of
from faults import STALLABLE, STALLED
from harness import RECTRACE, ROOT, rectrace, report, run
from tracing import DUKTAPE, compile_traced, compilers, levels, unsanitized


def two_runs(program, first, second, *flags):
    return trace_of("a.rtrace", program, first), trace_of("b.rtrace", program, second, *flags)


def in_gdb(words, *commands, **options):
    at = words.index("--args")
    extra = [word for command in commands for word in ("-ex", command)]
    quiet = ["-nx", "-batch", "-iex", "set debuginfod enabled off"]
    return run(words[0], *quiet, *words[1:at], *extra, *words[at:], **options).stdout


def calls_up_to_the_stop(words):
    """Records the run in gdb, and kills it at the stop. Returns its calls, and where it was."""
    settings = {"REC_OUTPUT": "stopped.rtrace", "REC_FULL": "wait"}
    output = in_gdb(words, "x/i $pc", "kill", env=settings)
    calls = sum(row["calls"] for row in report("stopped.rtrace").values())
    return calls, re.search(r"^=> \w+ <(\w+)[\w.]*>", output, re.MULTILINE)[1]


@compilers
@levels
def test_the_branch_is_named_although_the_calls_are_equal(cc, level):
    traces = two_runs(choices(cc, level), "arms 1", "arms 3")
    diff("--calls", *traces, status=0)
    diff("--hide", "arms", *traces, status=0)
    diff("--depth", "1", *traces, status=0)
    if level == "-O2" and cc == "clang":
        return  # it has made the `if` a conditional move
    (found,) = diff("--all", *traces)["differences"]
    assert found["branch"] == {"file": str(SOURCE), "line": line_of("ARMS")}
    a, b = (found[side]["next"][0] for side in "ab")
    assert a["line"] == b["line"] == line_of("ARMS") and a["column"] > b["column"]


@compilers
def test_a_branch_in_recursion_is_that_of_the_innermost_call(cc):
    program = choices(cc, "-O0")
    assert diff(*two_runs(program, "recurse 9", "recurse 9"), status=0)["blocks"] > 200
    (found,) = diff(*two_runs(program, "recurse 4", "recurse 5"))["differences"]
    assert found["depth"] == 5 and found["branch"]["line"] == line_of("BASE")


@unsanitized
def test_calls_compare_across_compilers_and_levels():
    trace_of("a.rtrace", choices("gcc", "-O0"), "arms 1 loop 3 cut 2")
    trace_of("b.rtrace", choices("clang", "-O0"), "arms 3 loop 3 cut 2")
    result = rectrace("diff", "a.rtrace", "b.rtrace")
    assert "15 calls" in result.stdout and "different builds" in result.stderr


def test_lines_compare_two_builds_of_an_edited_file():
    edits = {"a": "total == 5000", "b": "total == 5000", "c": "total == 2"}
    for name, condition in edits.items():
        shift = "" if name == "a" else "\n\n"
        Path(f"{name}.c").write_text(shift + SOURCE.read_text().replace(edits["a"], condition))
        trace_of(
            f"{name}.rtrace", compile_traced("gcc", f"{name}.c", output=name, lines=True), "loop 4"
        )
        Path(name).unlink()
    assert diff("--lines", "a.rtrace", "b.rtrace", status=0)["blocks"] > 10
    (found,) = diff("--lines", "a.rtrace", "c.rtrace")["differences"]
    assert found["b"]["next"][0]["line"] == line_of("LATE") + 2


@compilers
def test_the_way_through_a_probe_is_no_difference(cc):
    Path("spans.c").write_text(
        """#include <librec.h>
        int main(void)
        {
            for (int i = 0; i < 20000; i++) {
                rec_span_t span = span_enter("turn");
                rec_counter("i", i);
                span_attr(span, "i", i);
                span_exit(span);
                SPAN_SCOPE("rest");
            }
        }"""
    )
    program = compile_traced(cc, "spans.c", output="spans", lines=True)
    assert diff(*two_runs(program, "", "", "--ring=64K", "--clock=logical"), status=0)["blocks"]
    assert "librec" not in rectrace("cover", "a.rtrace").stdout


def test_a_jump_differs_from_a_return():
    traces = two_runs(choices(lines=False), "cut 0", "cut 2")
    (found,) = diff(*traces)["differences"]
    assert [found[side]["next"][0]["kind"] for side in "ab"] == ["return", "unwind"]


def test_muting_cannot_be_told_unless_the_function_is_hidden():
    traces = two_runs(choices(lines=False), "loop 2000000", "loop 2000000", "--mute=1ms")
    assert "muted, such as leaf" in diff(*traces, status=2)["doubts"][0]
    diff("--hide=leaf", *traces, status=0)


def test_a_gap_cannot_be_told():
    command = [choices("gcc", *STALLABLE, lines=False), "loop", 100_000]
    rectrace("record", "-o", "a.rtrace", *command)
    rectrace("record", "-o", "b.rtrace", "--full=drop", "--ring=64K", *command, env=STALLED)
    doubt = diff("a.rtrace", "b.rtrace", status=2)["doubts"][0]
    assert doubt.startswith("B lost ") and "so it has gaps" in doubt


def test_stripped_builds_cannot_be_told():
    for name, level in ("a.rtrace", "-O0"), ("b.rtrace", "-O1"):
        trace_of(name, choices("gcc", level, "-s", lines=False), "arms 1")
    assert "no symbols" in diff("a.rtrace", "b.rtrace", status=2)["doubts"][0]


@pytest.mark.slow
@unsanitized
@compilers
@levels
def test_gdb_stops_at_the_diverging_call(cc, level):
    start = "loop 15 recurse 3 loop 7 "
    traces = two_runs(choices(cc, level, lines=False), start + "arms 1", start + "loop 1")
    (found,) = diff(*traces)["differences"]
    assert calls_up_to_the_stop(found["a"]["gdb"]) == (found["agreed"], "arms")
    assert calls_up_to_the_stop(found["b"]["gdb"]) == (found["agreed"], "loop")


@unsanitized
def test_gdb_passes_a_hot_function_by_way_of_a_rare_one():
    traces = two_runs(choices(lines=False), "loop 200000 loop 4", "loop 200000 loop 3")
    (found,) = diff(*traces)["differences"]
    assert calls_up_to_the_stop(found["a"]["gdb"]) == (found["agreed"], "leaf")


@pytest.mark.slow
@unsanitized
@compilers
def test_gdb_stops_at_the_diverging_block_in_its_thread(cc):
    program = choices(cc, "-O0")
    traces = two_runs(program, "set 4990 loop 20", "set 4980 loop 20")
    words = diff(*traces)["differences"][0]["a"]["gdb"]
    output = in_gdb(words, "print i", "info line *$pc")
    assert "$1 = 10\n" in output and f"Line {line_of('LATE')} of" in output

    traces = two_runs(program, "arms 1 thread 1 thread 2", "arms 1 thread 1 thread 3")
    assert "$1 = 2\n" in in_gdb(diff(*traces)["differences"][0]["a"]["gdb"], "print n")


@pytest.mark.slow
@unsanitized
def test_gdb_stops_in_a_library():
    flags = ["-shared", "-fPIC", "-Dmain=choose"]
    library = compile_traced("gcc", SOURCE, *flags, output="libchoices.so")
    Path("main.c").write_text("int choose(int, char **); int main(int n, char **v) {choose(n, v);}")
    run("gcc", "main.c", library, "-o", "main")
    (found,) = diff(*two_runs("./main", "loop 4", "loop 3"))["differences"]
    assert calls_up_to_the_stop(found["a"]["gdb"]) == (found["agreed"], "leaf")


@unsanitized
def test_the_printed_command_survives_the_shell():
    program = choices(lines=False)
    for name, count in ("a.rtrace", "2"), ("b.rtrace", "3"):
        rectrace("record", "-o", name, program, "it's $odd", "0", "loop", count)
    line = rectrace("diff", "a.rtrace", "b.rtrace", status=1).stdout.splitlines()[-1]
    assert shlex.split(line) == diff("a.rtrace", "b.rtrace")["differences"][0]["b"]["gdb"]
    assert "it's $odd" in shlex.split(line)


@unsanitized
@pytest.mark.parametrize("page", ["diff.md", "coverage.md"])
def test_the_guides_show_real_output(page):
    shutil.copy(ROOT / "examples" / "weekday.c", ".")
    sessions = re.findall(r"```console\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(sessions), re.MULTILINE)
    assert len(steps) > 3
    for command, output in steps:
        words = [RECTRACE, *shlex.split(command)[1:]]
        shown = run(*words, status=None, env={"PWD": Path.cwd()}).stdout
        # The offset of a breakpoint depends on the compiler.
        assert re.sub(r"\+\d+'", "", shown) == re.sub(r"\+\d+'", "", output), command


def first_difference_of_dumps(*traces):
    """The calls that agree, and the first two lines that do not, as kind, name and id."""
    dumps = [
        subprocess.Popen([RECTRACE, "dump", trace], stdout=subprocess.PIPE) for trace in traces
    ]
    calls = 0
    try:
        for lines in itertools.zip_longest(*(dump.stdout for dump in dumps)):
            a, b = (line.decode().split()[1:4] for line in lines)
            if a != b:
                return calls, a, b
            calls += a[0] == "span.enter"
    finally:
        for dump in dumps:
            dump.stdout.close()
            dump.wait()


@pytest.mark.slow
@unsanitized
def test_duktape_parts_where_its_dumps_do():
    flags = ["-O1", "-I/usr/share/duktape", *DUKTAPE.glob("*.c"), "-lm"]
    program = compile_traced("gcc", *flags, output="duktape")
    script = (DUKTAPE / "work.js").read_text()
    Path("a.js").write_text(script)
    Path("b.js").write_text(script.replace("i < 4000", "i < 4001"))
    for trace, name in ("a.rtrace", "a.js"), ("again.rtrace", "a.js"), ("b.rtrace", "b.js"):
        rectrace("record", "--clock=logical", "-o", trace, program, name)
    assert diff("a.rtrace", "again.rtrace", status=0)["calls"] > 10_000_000

    (found,) = diff("a.rtrace", "b.rtrace")["differences"]
    calls, *lines = first_difference_of_dumps("a.rtrace", "b.rtrace")
    assert found["agreed"] == calls > 10_000
    for side, (kind, name, span) in zip("ab", lines):
        move = found[side]["next"][0]
        assert (move["kind"] == "call", move["name"]) == (kind == "span.enter", name)
        assert f"id={move['id']}" == span
        assert calls_up_to_the_stop(found[side]["gdb"]) == (move["id"] - 1, name)
