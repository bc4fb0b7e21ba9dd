"""Programs that do what few programs do run as they would untraced. See tests/programs/harm."""

import os
import platform
import re
import sys
from pathlib import Path

import pytest
from faults import need
from harness import LIBDIR, PROGRAMS, ROOT, info, record, rectrace, report, run
from tracing import compile_traced, compilers, traced_case, tree_of, unsanitized, x86_64_only

pytestmark = unsanitized


@compilers
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_the_librarys_calls_of_the_programs_clock_are_not_recorded(cc, clock):
    program = traced_case(cc, "harm/own_clock_gettime.c")
    assert tree_of(program, REC_CLOCK=clock) == {"main": 1, "main;work": 100_000}


def test_a_rule_with_a_signature_allocates_nothing():
    program = traced_case("gcc", "harm/hook_allocates.cc")
    assert record(program, env={"REC_FILTER": "area(double, char)"}).stdout == "0\n"
    assert tree_of(program, REC_FILTER="area(double, char)") == {"area": 1}


@pytest.mark.parametrize("settings", [{}, {"REC_OUTPUT": "trace.rtrace"}], ids=["off", "on"])
def test_a_plug_in_is_loaded_into_new_namespaces_as_often_as_a_plain_one(settings):
    source = PROGRAMS / "harm/dlmopen.c"
    compile_traced("gcc", "-DPLUGIN", "-shared", "-fPIC", source, output="plug.so")
    run("gcc", "-D_GNU_SOURCE", "-o", "host", source)
    assert run("./host", env=settings).stdout.split() == [str(i) for i in range(40)]


def test_static_tls_is_small_enough_to_load_late():
    headers = run("readelf", "-lW", LIBDIR / "librec.so").stdout
    assert int(re.search(r"TLS(?: +\S+){4} +(\S+)", headers)[1], 16) <= 128
    hog = (
        '__thread char x[1024] __attribute__((tls_model("initial-exec"))); char *f() { return x; }'
    )
    run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", "hog.so", input=hog)
    script = (
        "import ctypes, sys; recording = list(map(ctypes.CDLL, sys.argv[1:]))[1].rec_recording;"
        "recording.restype = ctypes.c_bool; print(recording())"
    )
    done = record(sys.executable, "-c", script, "./hog.so", LIBDIR / "librec.so")
    assert done.stdout == "True\n"


@pytest.mark.parametrize("way", [[], ["atfork"]], ids=["direct", "atfork"])
@pytest.mark.parametrize("output", ["", "trace.rtrace"], ids=["off", "on"])
def test_a_program_that_uses_liburcu_forks(way, output):
    program = traced_case("gcc", "harm/urcu_fork.c", "-lurcu-bp")
    assert record(program, *way, env={"REC_OUTPUT": output}, timeout=30).stdout == "done\n"


@compilers
@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_no_other_libc_function_of_the_programs_is_recorded_for_the_library(cc, clock):
    program = traced_case(cc, "harm/own_libc.c", "-fno-builtin")
    record(program, env={"REC_CLOCK": clock, "REC_RING": "64K"})
    assert set(report()) == {"main", "work", "remote", "named", "task"}


@compilers
@pytest.mark.parametrize("earlier", [[], ["earlier.rtrace"]], ids=["never", "stopped"])
@pytest.mark.parametrize("patch", ["on", "off"])
def test_a_program_that_is_not_recorded_makes_no_system_call_of_ours(cc, earlier, patch):
    program = traced_case(cc, "harm/sandboxed.c")
    assert run(program, *earlier, env={"REC_PATCH": patch}).stdout == "ok\n"


@compilers
@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["dynamic", "static"])
def test_an_ifunc_resolver_may_be_traced(cc, flags):
    program = traced_case(cc, "harm/ifunc.c", *flags)
    assert run(program).stdout == "2\n"
    assert tree_of(program) == {"main": 1, "main;plain_add": 1}


@compilers
@pytest.mark.parametrize("patch", ["on", "off"])
@pytest.mark.parametrize(
    "flags",
    ["-O0", "-O2", "-fno-pie -no-pie", "-fPIC -fno-plt", "-fcf-protection", "-static", "-flto"],
)
def test_a_naked_function_keeps_its_arguments_and_takes_nobodys_time(cc, patch, flags):
    program, env = traced_case(cc, "harm/naked_function.c", *flags.split()), {"REC_PATCH": patch}
    assert run(program, env=env).stdout == record(program, env=env).stdout == "6\n"
    assert set(report()) == {"main"} and rectrace("tree").stderr == ""


@pytest.mark.parametrize("patch", ["on", "off"])
@pytest.mark.parametrize("nops", [0, 5, 23])
def test_a_naked_function_of_a_stripped_library_keeps_its_arguments(patch, nops):
    flags = ["-fPIC", "-c", f"-fpatchable-function-entry={nops}"]
    compile_traced("clang", *flags, PROGRAMS / "harm/naked_function.c", output="naked.o")
    library = compile_traced("clang", "-shared", "-s", "naked.o", output="libnaked.so")
    run("gcc", library, "-o", "program")
    assert run("./program", env={"REC_PATCH": patch}).stdout == "6\n"


def test_the_library_mends_a_naked_function_that_rectrace_did_not_link():
    flags = rectrace("cc", "--print", "clang").stdout.split()
    run("clang", "-O2", PROGRAMS / "harm/naked_function.c", *flags, "-o", "program")
    assert run("./program").stdout == record("./program").stdout == "6\n"


@compilers
@pytest.mark.parametrize("settings", [{"REC_OUTPUT": ""}, {"REC_FILTER": "-helper"}], ids=str)
def test_patching_keeps_a_pages_rights(cc, settings):
    program = traced_case(cc, "harm/writable_code.c")
    assert record(program, env=settings).stdout == "42 5000\n"


def build_callers():
    """Returns the flags with which the traced libpart.so was built from caller_module.c."""
    shared = ["-D_GNU_SOURCE", "-O2", "-shared", "-fPIC"]
    Path("plugins").mkdir()
    run("gcc", *shared, "-xc", "-", "-o", "plugins/libplug.so", input="int x;")
    run("gcc", *shared, PROGRAMS / "harm/caller_wrappers.c", "-o", "libos.so")
    flags = [PROGRAMS / "harm/caller_module.c", "-O2", "-L.", "-los", f"-Wl,-rpath,{Path.cwd()}"]
    compile_traced("gcc", *shared, "-DPART", "-Wl,-Bsymbolic", *flags, output="libpart.so")
    return flags


def callers_program():
    search = f"-Wl,-rpath,{Path.cwd()}/plugins"
    return compile_traced("gcc", *build_callers(), "-lpart", search, output="program")


@pytest.mark.parametrize(
    "settings", [{}, {"REC_PATCH": "off"}, {"REC_TIMING": "adaptive"}], ids=str
)
def test_code_that_was_jumped_to_sees_the_module_of_its_real_caller(settings):
    program = callers_program()
    expected = ("0 0 0 program\n" + "1 0 libpart.so\n" * 3) * 3
    assert run(program).stdout == record(program, env=settings).stdout == expected
    assert report()["compare"]["calls"] == 3 and rectrace("tree").stderr == ""


def test_an_untraced_caller_stays_the_caller_and_the_trace_says_what_that_cost():
    assert record(callers_program(), "back").stdout == "libos.so\n" * 3
    assert "3 calls too early" in rectrace("tree").stderr


def test_a_plug_ins_return_stubs_go_with_it():
    build_callers()
    Path("other.so").write_bytes(Path("libpart.so").read_bytes())
    names = ["libpart.so", "other.so"] * 3
    done = record(traced_case("gcc", "harm/caller_reload.c"), *(f"./{name}" for name in names))
    assert done.stdout == "".join(f"1 0 {name}\n" * 3 for name in names)
    assert rectrace("tree").stderr == ""


def code_in_memory(program, **settings):
    """The program prints how many kilobytes of its code are no longer the file's."""
    return int(record(program, env=settings).stdout)


@compilers
def test_under_patch_off_no_code_is_written(cc):
    Path("dirty.c").write_text(
        """#include <stdio.h>
        #include <string.h>
        __attribute__((noinline)) void tiny(void) { __asm__ volatile(""); }
        int main(void) {
            char line[512]; int kb = -1;
            for (int i = 0; i < 100000; i++) tiny();
            FILE *maps = fopen("/proc/self/smaps", "r");
            while (fgets(line, sizeof line, maps) && !strstr(line, " r-xp "));
            while (fgets(line, sizeof line, maps) && sscanf(line, "Anonymous: %d", &kb) != 1);
            printf("%d", kb);
        }"""
    )
    program = compile_traced(cc, "-O2", "dirty.c", output="dirty")
    assert code_in_memory(program, REC_FILTER="-tiny") > 0
    assert code_in_memory(program, REC_PATCH="off", REC_FILTER="-tiny") == 0
    assert code_in_memory(program, REC_PATCH="off", REC_OUTPUT="") == 0
    assert code_in_memory(program, REC_PATCH="off") == 0 and report()["tiny"]["calls"] == 100_000


@compilers
@pytest.mark.parametrize("output", ["", "trace.rtrace"], ids=["off", "on"])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_plug_in_can_be_reloaded_for_ever(cc, output, build_id):
    flags = ["-DPLUGIN", "-shared", "-fPIC", f"-Wl,--build-id={build_id}"]
    compile_traced(cc, *flags, PROGRAMS / "harm/reload.c", output="plug.so")
    assert int(record(traced_case(cc, "harm/reload.c"), env={"REC_OUTPUT": output}).stdout) < 20
    assert not output or report()["entry"]["calls"] == 1000


@pytest.mark.parametrize("output", ["", "trace.rtrace"], ids=["off", "on"])
def test_a_plug_in_that_a_fork_handler_unloads_is_not_patched(output):
    source, shared = PROGRAMS / "harm/close_in_fork.c", ["-shared", "-fPIC"]
    compile_traced("gcc", "-DPLUGIN", *shared, source, output="plug.so")
    run("gcc", "-DEARLY", *shared, "-Wl,-z,initfirst", "-o", "early.so", source)
    host = compile_traced("gcc", source, "./early.so", output="host")
    record(host, env={"REC_OUTPUT": output, "REC_FILTER": "-hidden"})
    assert report("child.rtrace")["entry"]["calls"] == 1 and not info("child.rtrace")["omissions"]


@pytest.mark.parametrize("flushers", [1, 3])
def test_the_raw_exit_system_call_ends_the_process_and_its_trace(flushers):
    program = traced_case("gcc", "harm/raw_exit.c")
    record(program, env={"REC_FLUSHERS": flushers}, status=7, timeout=30)
    assert info()["finished"] and set(report()) == {"main"}


def test_mlockall_works_within_eight_mebibytes(build):
    need("setpriv")
    limited = ["prlimit", f"--memlock={8 << 20}"]
    limited += ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    done = record(*limited, build("harm/mlockall.c"), env={"REC_FLUSHERS": 1})
    assert (done.stdout, done.stderr) == ("locked\n", "") and report()["work"]["calls"] == 100_000


@pytest.mark.parametrize("settings", [{}, {"REC_KEEP": "1M", "REC_FILTER": "-*e*"}], ids=str)
def test_the_docs_list_the_system_calls_that_recording_needs(settings):
    need("strace")

    def calls(env):
        record("strace", "-fo", "calls", through_all, "child", env=env)
        return set(re.findall(r"(?m)^\d+ +(\w+)\(", Path("calls").read_text()))

    through_all = traced_case("gcc", "trees/through_stubs.cc", "-rdynamic")
    listed = (ROOT / "docs" / "guarantees.md").read_text().split("### System calls")[1]
    ours = calls(settings) - calls({"REC_OUTPUT": ""})
    assert ours and ours <= set(re.findall(r"`(\w+)`", listed.split("##")[0]))


@x86_64_only
def test_vfork_keeps_a_shadow_stack_in_step(build):
    program = build("harm/shadow_stack.c")
    done = run(program, env={"LD_BIND_NOW": 1})
    returns, mismatches, depth, child_status = map(int, done.stdout.split())
    assert returns >= 4 and (mismatches, depth, child_status) == (0, 0, 0)


def test_forks_do_not_let_the_end_of_a_child_interrupt_another_thread(build):
    if tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 41):
        pytest.skip("this C library's own fork() blocks signals, with the same result")
    assert int(record(build("harm/ignored_signal.c", "-pthread")).stdout) < 10
