"""An instrumented run says what it lacks, and only that."""

import os
import re
import shutil
from pathlib import Path

import pytest
from harness import BUILD, as_json, info, rectrace, report, run
from instrumenting import instrument, instrumented, needs_instrumenting, plain

pytestmark = needs_instrumenting
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")

WAYS = ["exec", "fork", "vfork", "spawn", "fexecve", "execveat"]
LEAF = '#include <stdio.h>\nint main(void) { printf("%d\\n", getpid()); }'


def leaf(*flags, name="leaf"):
    run("gcc", "-include", "unistd.h", "-xc", "-", *flags, "-o", name, input=LEAF)
    return f"./{name}"


def starter():
    return plain("plain/runs_another.c")


def lacks():
    return [each["message"] for each in info()["omissions"]]


def assert_is_named(done, cause):
    (message,) = lacks()
    assert f"process {done.stdout.split()[-1]}, which ran" in message and cause in message
    assert cause in done.stderr and not info()["all_traffic"]


@pytest.mark.parametrize("way", WAYS)
def test_a_descendant_without_the_agent_is_named(way):
    program = leaf()
    instrument("--instrument main", starter(), way, program)
    assert not lacks() and "leaf" in instrumented()
    done = instrument("--instrument main", starter(), way, program, "LD_PRELOAD")
    assert_is_named(done, "environment")


@pytest.mark.parametrize("variable", ["REC_PLANNER", "REC_OUTPUT"])
def test_the_agent_needs_its_variables(variable):
    done = instrument("--instrument main", starter(), "fork", leaf(), variable)
    assert_is_named(done, "environment")


@pytest.mark.parametrize("modules", ["main", "leaf"])
def test_a_cleared_environment_fails_a_limit_whether_or_not_the_shell_is_recorded(modules):
    done = instrument(f"--instrument {modules}", "sh", "-c", f"{leaf()}; env -i ./leaf")
    assert_is_named(done, "environment")
    rectrace("report", "--fail-if", "main.calls>100", status=2)


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
def test_a_static_descendant_is_named_also_as_an_interpreter(linking):
    Path("script").write_text(f"#! {leaf(linking)} -x\n")
    Path("script").chmod(0o700)
    for program in "./leaf", "./script":
        assert_is_named(instrument("--instrument main", starter(), "spawn", program), "statically")


@needs_root
def test_a_set_user_id_descendant_is_named():
    try:
        os.chown(leaf(), 65534, 65534)
    except OSError:
        pytest.skip("needs a second user")
    os.chmod("leaf", 0o4755)
    done = instrument("--instrument main", starter(), "fork", "./leaf")
    if "leaf" in instrumented():  # the system ignores the bit here
        assert not lacks()
    else:
        assert_is_named(done, "set-user-id")


def test_an_exec_that_fails_or_brings_the_agent_is_no_omission():
    Path("text").write_text("true\n")
    Path("text").chmod(0o700)
    os.chmod(leaf("-static", name="barred"), 0o600)
    for program in "./none", "./text", "./barred", ".":
        instrument("--instrument main", starter(), "spawn", program, "LD_PRELOAD")
        assert not lacks(), program
    instrument("--instrument main", "sh", "-c", f"/lib64/ld-linux-x86-64.so.2 {leaf()}")
    assert not lacks()


@needs_root
def test_only_chosen_modules_of_another_user_are_named():
    if run("setpriv", "--reuid=65534", "test", "-r", BUILD / "build.ninja", status=None).returncode:
        pytest.skip("needs a second user who can read the build")
    said = instrument("--instrument main", starter(), "nobody", "/bin/true").stderr
    assert re.search(r"calls in \S*/true that could not be instrumented \(.*another user", said)
    assert set(instrumented()) == {"runs_another", "true"}
    said = instrument("--instrument runs_another,libz", starter(), "nobody", "/bin/true").stderr
    assert "may have loaded more modules" in said and "libc.so" not in said


def test_a_daemon_that_is_still_recorded_is_pointed_out():
    os.mkfifo("fifo")
    try:
        said = instrument("--instrument main", starter(), "daemon", "fifo").stderr
    finally:
        Path("fifo").write_text("")
    assert re.search(r"process \d+ outlived the program and is still being recorded", said)
    assert "outlived" not in instrument("--instrument main", starter(), "fork", leaf()).stderr


def with_library():
    flags = ["-shared", "-fPIC", "-Wl,-soname,libone.so.1"]
    run("gcc", "-xc", "-", *flags, "-o", "libone.so.1.2.3", input="int one(void) { return 0; }")
    os.symlink("libone.so.1.2.3", "libone.so.1")
    source = "int one(void); int main(void) { int a = one(); return a * 3; }"
    link = ["-xnone", "libone.so.1", f"-Wl,-rpath,{Path.cwd()}"]
    run("gcc", "-xc", "-", *link, "-o", "program", input=source)
    return "./program"


def test_a_library_goes_by_its_link_and_by_the_target():
    program = with_library()
    for name in "libone.so.1", "libone.so.1.2.3", "libone.so.1.2", "./libone.so.1":
        assert "warning" not in instrument(f"--instrument {name}", program).stderr
        assert set(report()) == {"one"}
    instrument("--instrument all,-libone.so.1.2.3", program)
    assert set(report()) == {"main"}


def test_diff_notes_that_runs_were_instrumented_differently():
    def diff(flags, program, status):
        instrument(f"-o b.rtrace {flags}", program)
        done = rectrace("diff", "trace.rtrace", "b.rtrace", status=status)
        return done.stdout + done.stderr

    program = with_library()
    instrument("--instrument main", program)
    said = diff("--instrument main,libone", program, 2)
    assert "A was recorded with --instrument 'main', but B with --instrument 'main,libone'" in said
    said = diff("--instrument main --libcalls", program, 2)
    assert "B was recorded with --libcalls, but A without" in said
    assert "recorded with" not in diff("--instrument program", program, 0)
    assert "recorded with" not in diff("--instrument main", shutil.copy(program, "./other"), 0)


def test_tree_counts_the_calls_that_were_unwound_unless_all_were():
    source = """#include <setjmp.h>
    jmp_buf back; volatile int i;
    void always(void) { longjmp(back, 1); }
    void sometimes(void) { if (i % 10 == 0) always(); }
    int main(void) { for (i = 0; i < 30; i++) if (!setjmp(back)) sometimes(); }"""
    run("gcc", "-xc", "-", "-o", "program", input=source)
    instrument("--instrument main", "./program")
    shown = rectrace("tree").stdout
    assert "sometimes  (3 unwound)\n" in shown and "always  (unwound)\n" in shown
    (row,) = as_json("tree")["roots"][0]["children"]
    assert (row["calls"], row["unwound"], row["flags"]) == (30, 3, ["unwound"])
