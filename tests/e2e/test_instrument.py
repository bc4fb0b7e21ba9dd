"""`record --instrument` and `--libcalls` trace programs that were never rebuilt."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from faults import need, wait_until
from harness import INCLUDE, LINK_STATIC, PROGRAMS, RECTRACE, dump, info, paths, record
from harness import rectrace, report, run
from instrumenting import CACHE, instrument, instrumented, needs_instrumenting, plain, skipped
from tracing import traced_case, without

pytestmark = needs_instrumenting

SHARED = ["-O2", "-g", "-D_GNU_SOURCE", "-shared", "-fPIC"]
# `rectrace cc` gives GCC these, since the other half of a function would count as a call.
AS_REBUILT = {"gcc": ["-fno-partial-inlining", "-fno-ipa-icf"], "clang": []}
SCENES = {
    "functions/shapes.c": ["tails", "growing_frames", "recursion"],
    "functions/jumps.c": ["long_jumps", "into_recursion", "on_three_stacks", "end_threads"],
    "functions/throws.cc": ["exceptions", "end_thread"],
    "trees/through_stubs.cc": ["calls", "exceptions", "long_jump", "thread_exit", "child"],
}


def names_in(tree):
    return {name for path in tree for name in path.split(";")}


def unwound():
    return {event["name"] for event in dump() if "unwound" in event.get("flags", [])}


@pytest.mark.parametrize("cc, level", [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-O2")])
@pytest.mark.parametrize("source", SCENES)
def test_a_plain_build_gives_the_tree_of_a_rebuilt_one(source, cc, level):
    # Clang's hooks see where a cancellation lands only with -fexceptions.
    flags = [level, "-rdynamic", *["-fexceptions"] * (cc == "clang")]
    for scene in SCENES[source]:
        output = record(traced_case(cc, source, *flags), scene).stdout
        wanted, left = paths(), unwound()
        program = plain(source, *flags, *AS_REBUILT[cc], cc=cc)
        assert instrument("--instrument all --libcalls", program, scene).stdout == output
        tree, missing = paths(), skipped() & names_in(wanted)
        assert "main" not in missing
        # The rest are library calls, and functions that ask the compiler for no hooks.
        assert without(tree, *names_in(tree) - names_in(wanted)) == without(wanted, *missing)
        assert unwound() & names_in(wanted) == left - missing


@pytest.mark.parametrize(
    "flags", ["--timing all", "--timing adaptive", "--callers", "--mute auto", "--ring 64K"]
)
def test_registers_and_errno_survive(flags):
    program = plain("functions/registers.c")
    assert instrument(f"--instrument main --libcalls {flags}", program).stdout == "unchanged\n"
    assert info()["events"] > 1000


LINKINGS = [
    "-Wl,-z,lazy",
    "-Wl,-z,now,-z,relro",
    "-fno-plt",
    "-fno-pie -no-pie",
    "-fcf-protection=full -Wl,-z,ibtplt",
    "-fuse-ld=gold",
    "-fuse-ld=lld",
    "-fuse-ld=mold",
]


@pytest.mark.parametrize("rebuilt", [False, True], ids=["plain", "rebuilt"])
@pytest.mark.parametrize("linking", LINKINGS)
def test_calls_into_other_modules_are_spans(linking, rebuilt):
    source, flags = "plain/library_calls.c", linking.split()
    program = traced_case("gcc", source, *flags) if rebuilt else plain(source, *flags)
    instrument("--libcalls" if rebuilt else "--libcalls --instrument main", program, "sorts")
    assert without(paths("--focus", "sorts"), "main", "sorts") == {
        "jumps_to_qsort": 3,
        "jumps_to_qsort;qsort": 3,
        "jumps_to_qsort;qsort;compare": 3,
        "qsort": 3,
        "qsort;compare": 3,
        "usleep": 1,
        "after": 1,
    }
    assert report()["usleep"]["self_ns"] >= 20e6


@pytest.mark.parametrize("build", [plain, lambda *words, cc: traced_case(cc, *words)])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_an_import_may_be_called_through_a_register(cc, build):
    program = build("plain/library_calls.c", "-fno-plt", cc=cc)
    assert instrument("--libcalls", program, "loops").stdout == "1 1\n"
    assert report()["usleep"]["calls"] == 5


def test_libcalls_alone_leave_the_programs_functions_out():
    instrument("--libcalls", plain("plain/library_calls.c"), "sorts")
    assert without(paths(), "strcmp") == {"qsort": 6, "usleep": 1}


def test_backtrace_is_unchanged():
    program = plain("plain/library_calls.c")
    expected = run(program, "looks_back").stdout
    assert expected.count("library_calls+") > 10
    assert instrument("--instrument all --libcalls", program, "looks_back").stdout == expected
    assert paths()["main;looks_back;jumps_to_qsort;qsort;compare"] == 7


def test_a_vfork_child_records_nothing_until_it_runs_a_program():
    done = instrument("--instrument main", plain("plain/library_calls.c"), "borrows_memory")
    assert done.stdout == "0\n" and "in_child" not in report()
    assert paths()["main;borrows_memory;after"] == 1
    assert set(instrumented()) == {"library_calls", "true"}


@pytest.mark.parametrize("modules", ["all", "main,libpart"])
def test_the_loader_sees_the_module_of_its_real_caller(modules):
    Path("plugins").mkdir()
    run("gcc", *SHARED, "-xc", "-", "-o", "plugins/libplug.so", input="int x;")
    run("gcc", *SHARED, PROGRAMS / "harm/caller_wrappers.c", "-o", "libos.so")
    flags = [PROGRAMS / "harm/caller_module.c", "-L.", "-los", f"-Wl,-rpath,{Path.cwd()}"]
    run("gcc", *SHARED, "-DPART", "-Wl,-Bsymbolic", *flags, "-o", "libpart.so")
    search = f"-Wl,-rpath,{Path.cwd()}/plugins"
    run("gcc", "-O2", "-D_GNU_SOURCE", *flags, "-lpart", search, "-o", "program")
    done = instrument(f"--instrument {modules} --libcalls", "./program")
    # The last word is what code that reads its own return address sees, which may be a stub.
    found = [line.split()[:-1] for line in done.stdout.splitlines()]
    assert found == [line.split()[:-1] for line in run("./program").stdout.splitlines()]
    assert report()["compare"]["calls"] == 3


def build_plugin(helper, rebuilt=False):
    cc = [RECTRACE, "cc", "gcc"] if rebuilt else ["gcc"]
    run(*cc, *SHARED, f"-DHELPER={helper}", PROGRAMS / "functions/plugin.c", "-o", f"{helper}.so")
    return f"./{helper}.so"


def test_modules_that_are_loaded_later_are_traced_under_their_own_names():
    plugins = [build_plugin("first"), build_plugin("second"), build_plugin("third", rebuilt=True)]
    instrument("--instrument all", plain("functions/plugin_host.c"), *plugins * 2)
    tree = paths()
    for name in "first", "second", "third":
        assert tree[f"main;use;plugin_run ({name}.so);plugin_inner ({name}.so);{name}"] == 2


def test_a_call_of_a_traced_import_is_one_span():
    build_plugin("helper")
    source = "void plugin_run(void); int main(void) { plugin_run(); plugin_run(); }"
    run("gcc", "-O2", "-xc", "-", "-xnone", "./helper.so", "-o", "program", input=source)
    instrument("--instrument all --libcalls", "./program")
    assert paths("--focus", "plugin_run") == {
        "plugin_run": 2,
        "plugin_run;plugin_inner": 2,
        "plugin_run;plugin_inner;helper": 2,
    }
    instrument("--instrument all,-helper --libcalls", "./program")
    assert paths() == {"main": 1, "main;plugin_run": 2}


def test_a_plug_in_can_be_reloaded_for_ever():
    run("gcc", *SHARED, "-O0", "-DPLUGIN", PROGRAMS / "harm/reload.c", "-o", "plug.so")
    assert int(instrument("--instrument all", plain("harm/reload.c")).stdout) < 20
    assert report()["entry"]["calls"] == 1000


def test_a_librarys_constructor_and_destructor_are_traced():
    run("gcc", *SHARED, PROGRAMS / "plain/early_thread.c", "-o", "libearly.so")
    link = ["-xnone", "-Wl,--no-as-needed", "./libearly.so"]
    run("gcc", "-xc", "-", *link, "-o", "program", input="int main(void) {}")
    instrument("--instrument libearly", "./program")
    calls = {name: row["calls"] for name, row in report().items()}
    assert calls.pop("spin") >= 1 and calls == {"set_up": 1, "work": 1, "tear_down": 1}


def test_a_stripped_descendant_is_traced_with_its_last_moments():
    shutil.copy(plain("functions/shapes.c"), "shapes")
    run("strip", "shapes")
    Path("script").write_text("#!/bin/sh\n./shapes tails\nkill -KILL $$\n")
    Path("script").chmod(0o700)
    instrument("--instrument main --keep 1M", "./script", status=-9)
    assert len([name for name in report() if name.startswith("shapes+0x")]) >= 7
    assert "killed by SIGKILL" in rectrace("stacks").stdout


def test_a_module_that_is_loaded_after_rectrace_has_ended_is_owned_up_to():
    script = f"(read go <fifo; exec {plain('functions/shapes.c')} tails) >output 2>&1 &"
    os.mkfifo("fifo")
    instrument("--instrument main", "sh", "-c", script)
    Path("fifo").write_text("go\n")
    wait_until(lambda: Path("output").read_text() == "tail\n" * 3)
    assert "rectrace had ended" in instrumented()["shapes"]["refusal"]
    assert [name for name, row in instrumented().items() if row.get("refusal")] == ["shapes"]
    assert not info()["all_traffic"]


def test_a_descendant_with_nothing_to_trace_gets_no_thread_and_no_file():
    script = (
        f"ls /proc/self/task | wc -l; (eval if) 2>/dev/null; {plain('functions/shapes.c')} tails"
    )
    assert instrument("--instrument shapes", "bash", "-c", script).stdout == "1\n" + "tail\n" * 3
    assert len(info()["traces"]) == 1 and report()["middle"]["calls"] == 6


def test_a_plug_in_may_be_the_first_thing_to_trace():
    instrument("--instrument first", plain("functions/plugin_host.c"), build_plugin("first"))
    assert paths()["plugin_run;plugin_inner;first"] == 1


@pytest.mark.parametrize("modules", ["sh", "all"])
@pytest.mark.parametrize("sanitizer", ["address", "undefined"])
def test_a_descendant_may_use_a_sanitizer(sanitizer, modules):
    program = plain("functions/shapes.c", f"-fsanitize={sanitizer}")
    done = instrument(f"--instrument {modules} --libcalls", "sh", "-c", f"{program} tails; echo $?")
    assert done.stdout == "tail\n" * 3 + "0\n"


def test_a_handler_runs_on_the_smallest_signal_stack_that_it_fits():
    program = plain("plain/overflow.c", "-Wl,-z,now")
    sizes = range(2048, 32768, 512)
    least = next(size for size in sizes if run(program, size, status=None).returncode == 9)
    done = instrument("--instrument main --libcalls", program, least + 1024, status=9)
    assert done.stdout == "overflow\n" and report()["say"]["calls"] == 1


def test_a_name_that_no_module_has_is_pointed_out():
    said = instrument("--instrument main,libnone", plain("functions/shapes.c"), "tails").stderr
    assert "'libnone', but no such module was loaded; there were shapes" in said


@pytest.mark.parametrize("typed", ["shapes", " Main , ", "sha*", "./shapes", "ALL"])
def test_a_module_may_be_named_as_users_do(typed):
    shutil.copy(plain("functions/shapes.c"), "shapes")
    done = rectrace("record", "--instrument", typed, "./shapes", "tails", env=CACHE)
    assert "warning" not in done.stderr and report()["middle"]["calls"] == 6


def refusal(flags, program, **env):
    done = instrument(flags, program, env=env, status=2)
    assert not Path("trace.rtrace").exists()
    return done.stderr


def test_what_cannot_work_is_refused_before_it_runs():
    program = plain("functions/shapes.c")
    assert "linked statically" in refusal("--libcalls", plain("functions/shapes.c", "-static"))
    assert "REC_PATCH=off" in refusal("--instrument main", program, REC_PATCH="off")
    assert "--libcalls shows the calls into it" in refusal("--instrument libc", program)
    assert "needs the modules to trace first" in refusal("--instrument=-libm", program)
    source = '#include <librec.h>\nint main(void) { SPAN_SCOPE("a"); }'
    run("gcc", *INCLUDE, "-xc", "-", "-xnone", *LINK_STATIC, "-o", "own", input=source)
    assert "link it with librec.so" in refusal("--libcalls", "./own")
    run("gcc", "-fsanitize=address", "-xc", "-", "-o", "checked", input="int main(void) {}")
    assert "sanitizer" in refusal("--instrument main", "./checked")

    foreign = bytearray(program.read_bytes())
    foreign[18] = 183  # EM_AARCH64
    Path("foreign").write_bytes(foreign)
    Path("foreign").chmod(0o700)
    assert "not a 64-bit program for x86-64" in refusal("--instrument main", "./foreign")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")
def test_a_set_user_id_program_is_refused():
    shutil.copy(plain("functions/shapes.c"), "shapes")
    try:
        os.chown("shapes", 65534, 65534)
    except OSError:
        pytest.skip("needs a second user")
    os.chmod("shapes", 0o4755)
    assert "set-user-id" in refusal("--instrument main", "./shapes")


def test_a_ban_on_writing_code_is_refused():
    source = """#include <sys/prctl.h>\n#include <unistd.h>
    int main(int argc, char **argv)
    { return prctl(/* PR_SET_MDWE */ 65, 1, 0, 0, 0) ? 77 : execv(argv[1], argv + 1); }"""
    run("gcc", "-xc", "-", "-o", "ban", input=source)
    done = run("./ban", RECTRACE, "record", "--instrument", "main", "true", status=None)
    if done.returncode == 77:
        pytest.skip("needs PR_SET_MDWE")
    assert done.returncode == 2 and "forbids writing to code" in done.stderr


@pytest.mark.slow
def test_a_go_program_is_refused():
    need("go")
    Path("main.go").write_text("package main\nfunc main() {}\n")
    run("go", "build", "-o", "program", "main.go", env={"GOCACHE": Path.cwd() / "cache"})
    assert "Go program" in refusal("--instrument main", "./program")


def test_kept_plans_are_private_and_checked():
    def middle_calls():
        env = {"XDG_CACHE_HOME": Path.cwd() / "cache"}
        assert instrument("--instrument main", "./shapes", "tails", env=env).stdout == "tail\n" * 3
        return report()["middle"]["calls"]

    def kept():
        return {file: file.stat().st_ino for file in Path("cache/librec/plans").iterdir()}

    shutil.copy(plain("functions/shapes.c", "-Wl,--build-id=0x12345678"), "shapes")
    assert middle_calls() == 6
    first = kept()
    assert {stat.S_IMODE(file.stat().st_mode) for file in first} == {0o600}
    assert stat.S_IMODE(Path("cache/librec/plans").stat().st_mode) == 0o700
    assert middle_calls() == 6 and kept() == first

    for file in first:
        bytes = bytearray(file.read_bytes())
        bytes[len(bytes) // 2] ^= 1
        file.write_bytes(bytes)
    assert middle_calls() == 6

    shutil.copy(plain("functions/shapes.c", "-Wl,--build-id=0x12345678", "-O1"), "shapes")
    assert middle_calls() == 6 and len(kept()) == len(first) + 1

    shutil.rmtree("cache/librec/plans")
    Path("cache/librec/plans").mkdir()
    Path("cache/librec/plans").chmod(0o777)
    assert middle_calls() == 6 and kept() == {}
