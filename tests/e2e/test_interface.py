"""The headers under each compiler and language, and what the libraries export and need."""

import re
from pathlib import Path

import pytest
from harness import INCLUDE, LIBDIR, LINK_SHARED, LINK_STATIC, SANITIZE, paths, record, run

pytestmark = pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer adds symbols and libraries")

STRICT = ["-pedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Wcast-qual"]
LANGUAGES = {
    "gcc": ["-std=c11"],
    "clang": ["-std=c11"],
    "g++": ["-std=c++17", "-xc++", "-Wold-style-cast"],
    "clang++": ["-std=c++17", "-xc++", "-Wold-style-cast"],
}
TREE = {
    "main": 1,
    "main;parse_module": 1,
    "main;parse_module;parse_function": 2,
    "main;parse_module;parse_function;parse_expr": 1,
    "main;codegen": 1,
}
compilers = pytest.mark.parametrize("cc", LANGUAGES)


def symbols(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", "--portability", *arguments).stdout
    return set(re.findall(r"^(\w+)\S* [^A]", lines, re.MULTILINE))


@compilers
@pytest.mark.parametrize("level, link", [("-O0", LINK_SHARED), ("-O2", ["-xnone", *LINK_STATIC])])
def test_probes_compile_cleanly_and_record(build, cc, level, link):
    record(build("compiler.c", level, *LANGUAGES[cc], *STRICT, cc=cc, link=link))
    assert paths() == TREE


@compilers
def test_disabled_probes_need_no_library(build, cc):
    record(build("compiler.c", "-DREC_DISABLE", *LANGUAGES[cc], *STRICT, cc=cc, link=[]))
    assert not Path("trace.rtrace").exists()


@compilers
def test_a_name_that_is_no_literal_does_not_compile(cc):
    def compiles(name):
        source = f"#include <librec.h>\nvoid f(const char *name) {{ SPAN_SCOPE({name}); }}"
        command = [cc, "-xc", *LANGUAGES[cc], *INCLUDE, "-fsyntax-only", "-"]
        return run(*command, input=source, status=None).returncode == 0

    assert compiles('"name"') and not compiles("name")


def test_the_library_exports_what_the_header_declares_and_no_more():
    run("gcc", *INCLUDE, "-xc", "-aux-info=declared", "-c", "-", input="#include <librec.h>")
    declarations = re.findall(r"/librec\.h:.*?(\w+) \(", Path("declared").read_text())
    exported = symbols("--dynamic", LIBDIR / "librec.so")
    # These serve the inline probes and `rectrace cc`.
    inner = {name for name in exported if re.fullmatch(r"rec_\w+_", name)}
    hooks = {"__cyg_profile_func_enter", "__cyg_profile_func_exit"}
    assert exported - inner == set(declarations) | hooks
    assert symbols(LIBDIR / "librec.a") == exported
    assert not exported & {"rec_init", "rec_fini"}, "GNU recutils has these"


def test_the_library_needs_only_libc_and_liburcu():
    facts = run("readelf", "--dynamic", LIBDIR / "librec.so").stdout
    needed = set(re.findall(r"NEEDED.*\[(lib[^.-]+)", facts))
    assert needed == {"libc", "liburcu"} and "soname: [librec.so.0]" in facts


@pytest.mark.parametrize("library", ["librec.so", "librec.a"])
def test_nothing_of_zstd_is_left_to_a_shared_library(library):
    wanted = run("nm", "--undefined-only", LIBDIR / library).stdout
    assert " U getpid" in wanted and not re.search(r" U (ZSTD|cplus)", wanted)
