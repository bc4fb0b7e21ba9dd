"""Functions get their own names, or none: never a plausible wrong one."""

import re
import shutil
from pathlib import Path

import pytest
from harness import SANITIZE, info, paths, record, rectrace, report, run
from tracing import CLANG, SOURCES, compile_traced, compilers, scene, traced, tree_of, unsanitized

PARTS = {"split": 4, "split;leaf": 3, "split;rarely": 2, "cloned": 4, "cloned;leaf": 4, "after": 1}


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


@compilers
def test_cxx_names_are_short_unless_that_is_ambiguous(cc):
    assert set(scene(traced(cc, "-O2", "throws.cc"), "names")) == {
        "shapes::area(int)",
        "shapes::area(double, char)",
        "shapes::Box::open",
        "shapes::Box::operator<<",
    }
    assert "shapes::Box<long>::open(long)" in report("--full-names")


@compilers
def test_functions_with_constraints_have_names_that_filters_match(cc):
    # Clang 19 has the feature, but not its macro.
    feature = "struct S { int f(this S &); };"
    if run(cc, "-xc++", "-std=c++2b", "-fsyntax-only", "-", input=feature, status=None).returncode:
        pytest.skip("needs GCC 14 or Clang 18")
    program = traced(cc, "-std=c++2b", "constraints.cc")
    names = "twice half third number Box::get Self::of".split()
    assert tree_of(program, REC_FILTER="ns::*") == {f"ns::{name}": 1 for name in names}
    chosen = tree_of(program, REC_FILTER="ns::twice<int>,ns::half,ns::Self::of(ns::Self&)")
    assert set(chosen) == {"ns::twice", "ns::half", "ns::Self::of"}
    assert "double ns::half<double>(double)" in report("--full-names")


def test_clones_and_cold_parts_are_joined_to_their_function():
    program = traced("gcc", "-O2", "shapes.c")
    symbols = run("nm", program).stdout
    assert "split.cold" in symbols and "cloned.constprop" in symbols
    assert scene(program, "parts") == PARTS


@compilers
@pytest.mark.parametrize("flags", [[], ["-flto"]], ids=str)
def test_statics_with_one_name_are_kept_apart(cc, flags):
    rectrace("record", "--", traced(cc, "-O2", *flags, "parser.c", "lexer.c"))
    calls = {name: row["calls"] for name, row in report().items() if name.startswith("helper")}
    assert calls == {"helper (parser.c)": 2, "helper (lexer.c)": 1}


@compilers
@pytest.mark.parametrize("dwarf", ["-gdwarf-4", "-gdwarf-5"])
def test_record_stores_file_and_line_for_when_the_binary_is_gone(cc, dwarf):
    program = shutil.copy(traced(cc, "-O2", dwarf, "parser.c", "lexer.c"), "program")
    rectrace("record", "--", "./program")
    Path(program).unlink()
    row = report("--source")["lex"]
    assert (row["file"], row["line"]) == (str(SOURCES / "lexer.c"), line_of("lexer.c", "void lex"))


@compilers
def test_callers_are_told_apart_by_line(cc):
    rectrace("record", "--callers", "--", traced(cc, "-O0", "parser.c", "lexer.c"))
    calls = rectrace("tree", "--calls", "--callers").stdout.splitlines()
    lines = (SOURCES / "parser.c").read_text().splitlines()
    expected = [f"parser.c:{number}" for number, line in enumerate(lines, 1) if line == "\tgc();"]
    assert [re.findall(r"parser.c:\d+", call)[-1] for call in calls if " gc" in call] == expected
    assert report()["gc"]["calls"] == 2


def test_a_rebuilt_binary_lends_no_lines():
    compile_traced("gcc", "-O2", SOURCES / "shapes.c", output="program")
    record("./program", "tails")
    assert report("--source")["middle"]["line"] == line_of("shapes.c", "void middle")
    compile_traced("gcc", "-O2", SOURCES / "jumps.c", output="program")
    assert not report("--source")["middle"].get("line")


@pytest.mark.parametrize("place", ["any/name.dbg", ".build-id/{0[0]}{0[1]}/{1}.debug"])
def test_a_stripped_binary_is_named_later_by_build_id(place):
    original = traced("gcc", "-O2", "shapes.c")
    wanted = build_id(original)
    run("strip", "-o", "program", original)
    record("./program", "parts")
    assert all(re.fullmatch(r"program\+0x[0-9a-f]+", name) for name in report())
    assert sorted(paths().values()) == sorted([1, 1, *PARTS.values()])
    assert wanted in rectrace("tree").stderr

    debug_file = Path("debug", place.format(wanted, wanted[2:]))
    debug_file.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", traced("gcc", "-O0", "shapes.c"), debug_file)
    assert "split" not in report("--debug-dir", "debug")
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", original, debug_file)
    assert paths("--debug-dir", "debug")["main;parts;split;rarely"] == 2
    row = report("--debug-dir", "debug", "--source")["split"]
    assert row["line"] == line_of("shapes.c", "int split")


def test_a_filter_matches_a_function_without_a_symbol_by_its_offset():
    original = traced("gcc", "-O2", "shapes.c")
    run("strip", "-o", "program", original)
    address = re.search(r"0*(\w+) \w rarely\n", run("nm", original).stdout)[1]
    record("./program", "parts", env={"REC_FILTER": f"program+0x{address}"})
    assert paths() == {f"program+0x{address}": 2} and not info()["omissions"]


def plugin(cc, helper, *flags):
    return traced(cc, "-O2", "-fPIC", "-shared", f"-DHELPER={helper}", *flags, "plugin.c")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Knows nothing of librec, which is loaded and unloaded with the plug-ins."""
    program = tmp_path_factory.mktemp("host") / "host"
    run("gcc", *SANITIZE, "-o", program, SOURCES / "plugin_host.c")
    return program


@pytest.mark.parametrize("cc", ["gcc", CLANG, "plain"])
def test_plugins_at_one_address_keep_their_own_names(cc, host):
    first, second = plugin(cc, "first"), plugin(cc, "other")
    # The first load also brings in librec and starts it, which moves the next one.
    places = record(host, first, first, second, first, second).stdout.split()
    assert SANITIZE or len(set(places[1:])) < 4
    leaves = {}
    for path, calls in paths().items():
        names = [name.split()[0] for name in path.split(";")]
        if len(names) == 3 and names[:2] == ["plugin_run", "plugin_inner"]:
            leaves[names[2]] = calls
    assert leaves == {"first": 3, "other": 2}


@unsanitized
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=str)
def test_a_library_replaced_after_loading_gives_offsets(flags):
    shutil.copy(plugin("gcc", "first", "-Wl,-z,now", *flags), "libplugin.so")
    shutil.copy(plugin("gcc", "other", "-O1", *flags), "newer.so")
    Path("main.c").write_text(
        "#include <stdio.h>\n"
        "void plugin_run(void);\n"
        'int main(void) { rename("newer.so", "libplugin.so"); plugin_run(); }\n'
    )
    program = compile_traced("gcc", "main.c", "-L.", "-lplugin", "-Wl,-rpath,$ORIGIN", output="p")
    names = max(tree_of(program), key=len).split(";")
    assert [name.split("+0x")[0] for name in names] == ["main", *["libplugin.so"] * 3]


def test_a_deleted_program_keeps_its_names():
    Path("main.c").write_text(
        "#include <unistd.h>\n"
        "void late(void) {}\n"
        "__attribute__((no_instrument_function)) int main(int n, char **v) "
        "{ unlink(v[0]); late(); }\n"
    )
    assert tree_of(compile_traced("gcc", "main.c", output="program")) == {"late": 1}


@pytest.mark.slow
def test_two_hundred_thousand_functions():
    names = [f"f{number}" for number in range(200000)]
    with open("many.s", "w") as file:
        for name in names:
            file.write(f".type {name},@function\n{name}: call __fentry__\ncall __return__\nret\n")
            file.write(f".size {name},.-{name}\n")
        file.write(".globl main\nmain: push %rax\n")
        file.writelines(f"call {name}\n" for name in names)
        file.write('pop %rax\nxor %eax,%eax\nret\n.section .note.GNU-stack,""\n')
    assert tree_of(compile_traced("gcc", "many.s", output="many")) == dict.fromkeys(names, 1)


@unsanitized
@pytest.mark.parametrize("cc", ["gcc", CLANG])
def test_nothing_runs_in_a_plugin_that_brought_librec_and_is_gone(cc, host):
    done = record(host, plugin(cc, "first"), env={"PLUGIN_IN_THREAD": "1", "REC_MUTE": "auto"})
    assert done.stdout.endswith("unloaded\n") and done.stderr == ""
    assert paths()["plugin_run;plugin_inner;first"] == 1 and info()["finished"]


@pytest.mark.slow
@unsanitized
def test_three_million_generated_names_overflow_in_bounded_memory(build):
    peaks = [int(record(build("many_names.c"), count).stdout) for count in (1500000, 3000000)]
    assert peaks[1] < peaks[0] + 48 * 1024
    done = rectrace("export", "--format", "folded", "--weight", "calls")
    calls = [int(line.rsplit(" ", 1)[1]) for line in done.stdout.splitlines()]
    assert sum(calls) == 3000000 and calls.count(1) == len(calls) - 1 >= 1 << 20
    assert "more names than the recorder could keep" in done.stderr
