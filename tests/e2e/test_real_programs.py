"""Programs that others wrote, traced by librec and by uftrace from the same objects."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import info, paths, record, rectrace, report, run
from tracing import DUKTAPE, SOURCES, unsanitized

pytestmark = [pytest.mark.slow, unsanitized]

GOOGLETEST = Path("/usr/src/googletest/googletest")


def uftrace_record(cc, objects, *arguments):
    """uftrace hooks the return address, and needs no __return__."""
    Path("return.s").write_text(
        '.globl __return__\n__return__: ret\n.section .note.GNU-stack, ""\n'
    )
    run(cc, *objects, "return.s", "-lm", "-o", "for-uftrace")
    options = ["--no-libcall", "--no-event", "--max-stack", "4096"]
    return run("uftrace", "record", *options, "./for-uftrace", *arguments, status=None).stdout


def test_duktape_makes_the_calls_that_uftrace_counts():
    objects, script = ["engine.o", "host.o"], Path("one-round.js")
    script.write_text((DUKTAPE / "work.js").read_text().replace("round < 3", "round < 1"))
    sources = [DUKTAPE / "engine.c", DUKTAPE / "host.c"]
    rectrace("cc", "gcc", "-O2", "-I/usr/share/duktape", "-c", *sources, timeout=900)
    rectrace("cc", "gcc", *objects, "-lm", "-o", "duktape")
    uftrace_record("gcc", objects, script)
    expected = Counter()
    for line in run("uftrace", "report", "-f", "call").stdout.splitlines()[2:]:
        calls, symbol = line.split()
        expected[symbol.split(".")[0]] += int(calls)
    shutil.rmtree("uftrace.data")
    assert len(expected) > 200 and sum(expected.values()) > 5e6

    for clock in "auto", "logical":
        record("./duktape", script, env={"REC_CLOCK": clock})
        assert {name: row["calls"] for name, row in report().items()} == expected
        assert info()["lost"] == 0 and "rec.stray" not in rectrace("tree").stderr

    record("./duktape", script, env={"REC_MUTE": "auto"})
    rows = report()
    assert any(row["muted"] for row in rows.values())
    for name, row in rows.items():
        assert row["calls"] <= expected[name] if row["muted"] else row["calls"] == expected[name]
        assert not row["unwound"] and not row["open"], name


def test_googletest_gives_the_tree_that_uftrace_does():
    samples = GOOGLETEST / "samples"
    sources = [GOOGLETEST / "src/gtest-all.cc", GOOGLETEST / "src/gtest_main.cc"]
    sources += [samples / f"sample{n}{part}.cc" for n in (1, 2) for part in ("", "_unittest")]
    sources += [samples / "sample6_unittest.cc", SOURCES / "gtest_extras.cc"]
    Path("all.cc").write_text("".join(f'#include "{source}"\n' for source in sources))
    folders = [f"-I{folder}" for folder in (GOOGLETEST, GOOGLETEST / "include", samples)]
    rectrace("cc", "g++", "-O0", *folders, "-c", "all.cc", timeout=900)
    rectrace("cc", "g++", "all.o", "-o", "traced-gtest")
    arguments = ["--gtest_print_time=0", "--gtest_color=no"]
    done = record("./traced-gtest", *arguments, status=1)
    assert "1 FAILED TEST" in done.stdout and info()["threads"] == 4
    assert uftrace_record("g++", ["all.o"], *arguments) == done.stdout

    expected, stack = Counter(), []
    dumped = run("c++filt", input=run("uftrace", "dump", "--demangle=no").stdout).stdout
    for name, depth in re.findall(r"\[entry\] (.*)\(\w+\) depth: (\d+)", dumped):
        stack[int(depth) :] = [name]
        expected[";".join(stack)] += 1
    assert len(expected) > 10000
    tree = paths("--full-names")
    assert {path.replace(" (deleting)", ""): calls for path, calls in tree.items()} == expected
    assert report()["checked_factorial"]["unwound"] == 4
