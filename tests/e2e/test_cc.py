"""`rectrace cc` in the place of the compiler."""

import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, RECTRACE, paths, record, rectrace, run
from tracing import compilers, tree_of, unsanitized

pytestmark = unsanitized

KEPT = "__attribute__((noinline))"
TREE = {"main": 1, "main;outer": 2, "main;outer;inner": 2}


@pytest.fixture(autouse=True)
def project(isolated, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    Path("part.c").write_text(
        f'{KEPT} void inner(void) {{ __asm__ volatile(""); }}\n'
        f"{KEPT} void outer(void) {{ inner(); }}\n"
    )
    Path("main.c").write_text("void outer(void);\nint main(void) { outer(); outer(); }\n")


def quietly(*arguments):
    assert rectrace("cc", *arguments).stderr == ""


def assert_traced(program="./a.out"):
    assert tree_of(program) == TREE
    assert not list(Path().rglob("gmon.out"))


def wrapped(cc):
    return shlex.join([str(RECTRACE), "cc", cc])


@compilers
@pytest.mark.parametrize(
    "flags",
    ["-O0", "-O2 -fno-plt -fcf-protection", "-O2 -flto", "-O2 -ffunction-sections -fPIC"],
)
def test_compiling_and_linking_apart_or_at_once(cc, flags):
    flags = [*flags.split(), "-Wall", "-Werror"]
    quietly(cc, *flags, "-c", "main.c", "part.c")
    quietly(cc, *flags, "main.o", "part.o", "-Wl,--gc-sections", "-o", "apart")
    assert_traced("./apart")
    quietly(cc, *flags, "main.c", "part.c")
    assert_traced()


@compilers
@pytest.mark.parametrize(
    "flags, kind",
    [
        ("-fPIE -pie", "DYN"),
        ("-fno-pie -no-pie", "EXEC"),
        ("-static", "EXEC"),
        ("-fPIE -static-pie", "DYN"),
        ("-fuse-ld=gold -fPIE -pie", "DYN"),
        ("-fuse-ld=lld -fPIE -pie", "DYN"),
        ("-Wl,--as-needed,-z,now,-z,defs -fPIE -pie", "DYN"),
    ],
)
def test_kinds_of_program(cc, flags, kind):
    rectrace("cc", cc, "-O2", *flags.split(), "main.c", "part.c")
    assert f" {kind} " in run("readelf", "-h", "a.out").stdout
    assert_traced()


@compilers
@pytest.mark.parametrize("flags", [[], ["-flto"], ["-Wl,-z,defs,-Bsymbolic"]], ids=str)
def test_a_shared_object_found_through_origin(cc, flags):
    Path("lib").mkdir()
    quietly(cc, "-O2", *flags, "-fPIC", "-shared", "part.c", "-o", "lib/libpart.so")
    link = ["main.c", "-Llib", "-lpart", "-Wl,-rpath,$ORIGIN/lib"]
    quietly(cc, "-O2", *link)
    assert_traced()
    run(cc, *link, "-o", "untraced")
    assert tree_of("./untraced") == {"outer": 2, "outer;inner": 2}


@compilers
def test_a_plugin_is_found_through_the_origin_of_the_caller(cc):
    Path("lib").mkdir()
    Path("main.c").write_text(
        "#include <dlfcn.h>\n"
        "int main(void) {\n"
        '	void (*outer)(void) = dlsym(dlopen("libpart.so", RTLD_LAZY), "outer");\n'
        "	outer(); outer();\n"
        "}\n"
    )
    quietly(cc, "-O2", "-fPIC", "-shared", "part.c", "-o", "lib/libpart.so")
    quietly(cc, "-O2", "main.c", "-Wl,-rpath,$ORIGIN/lib")
    assert_traced()


@compilers
def test_archives_partial_links_assembly_and_response_files(cc):
    quietly(cc, "-O2", "-S", "part.c")
    quietly(cc, "-Werror", "-c", "part.s")
    quietly(cc, "-r", "part.o", "-o", "joined.o")
    run("ar", "rcs", "libpart.a", "joined.o")
    Path("compile.rsp").write_text("-c -x c -o 'main file.o' main.c")
    quietly(cc, "-Werror", "@compile.rsp")
    quietly(cc, "main file.o", "-L", ".", "-lpart")
    assert_traced()


@compilers
def test_source_on_standard_input(cc):
    source = Path("main.c").read_text() + Path("part.c").read_text()
    rectrace("cc", cc, "-x", "c", "-", input=source)
    assert_traced()


@compilers
@pytest.mark.parametrize(
    "question",
    ["-E main.c", "-MM main.c", "-fsyntax-only main.c", "--version", "-v", "-dumpmachine"]
    + ["-print-file-name=libc.so", "-E -dM -x c /dev/null", ""],
)
def test_whatever_makes_no_code_answers_as_the_compiler_does(cc, question):
    plain = run(cc, *question.split(), status=None)
    ours = rectrace("cc", cc, *question.split(), status=plain.returncode)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)
    assert not Path("a.out").exists()


@compilers
def test_the_header_is_found_and_can_be_precompiled(cc):
    Path("all.h").write_text("#include <librec.h>\n")
    assert "rec_start" in rectrace("cc", cc, "-E", "all.h").stdout
    quietly(cc, "-Werror", "all.h")
    assert list(Path().glob("all.h.[gp]ch"))


@compilers
def test_the_printed_flags_do_the_same(cc):
    compiling = shlex.split(rectrace("cc", "--print", cc, "-c").stdout)
    assert ("-mfentry" if cc == "gcc" else "-finstrument-functions-after-inlining") in compiling
    assert "-lrec" not in compiling
    run(cc, "-O2", "-c", "main.c", "part.c", *compiling)
    run(cc, "main.o", "part.o", *shlex.split(rectrace("cc", "--print", cc).stdout))
    assert_traced()


@compilers
def test_make(cc):
    Path("Makefile").write_text("main: main.o part.o\n")
    run("make", f"CC={wrapped(cc)}", "CFLAGS=-O2")
    assert_traced("./main")


CONFIGURE = """
AC_INIT([part], [1])
AC_CONFIG_HEADERS([config.h])
AC_PROG_CC
AC_PROG_CPP
AC_FUNC_FORK
AC_CHECK_FUNCS([longjmp siglongjmp no_such_function])
AC_SEARCH_LIBS([cos], [m])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""


@pytest.mark.slow
def test_a_configure_script_finds_what_it_would_have():
    Path("configure.ac").write_text(CONFIGURE)
    Path("Makefile.in").write_text("CC=@CC@\nCFLAGS=@CFLAGS@\nLDLIBS=@LIBS@\nmain: main.o part.o\n")
    run("autoreconf")
    run("./configure", "CC=gcc")
    expected = Path("config.h").read_text()
    assert "#define HAVE_WORKING_VFORK 1" in expected
    Path("config.h").unlink()
    run("./configure", f"CC={wrapped('gcc')}")
    assert Path("config.h").read_text() == expected
    run("make")
    assert_traced("./main")


@pytest.mark.slow
@compilers
@pytest.mark.parametrize("lto", ["OFF", "ON"])
def test_cmake(cc, lto):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(part C)\n"
        "add_library(part SHARED part.c)\n"
        "add_executable(main main.c)\ntarget_link_libraries(main part)\n"
    )
    options = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_INTERPROCEDURAL_OPTIMIZATION={lto}"]
    run("cmake", "-B", "out", *options, env={"CC": wrapped(cc)})
    run("cmake", "--build", "out")
    assert_traced("out/main")


@pytest.mark.slow
@compilers
def test_meson(cc):
    Path("meson.build").write_text(
        "project('part', 'c')\n"
        "cc = meson.get_compiler('c')\n"
        f"assert(cc.get_id() == '{cc}' and cc.has_function('vfork'))\n"
        "assert(cc.has_argument('-Wshadow') and not cc.has_argument('-Wno-such-warning'))\n"
        "executable('main', 'main.c', link_with: shared_library('part', 'part.c'))\n"
    )
    run("meson", "setup", "out", "-Dbuildtype=release", "-Dwerror=true", env={"CC": wrapped(cc)})
    run("ninja", "-C", "out")
    assert_traced("out/main")


def test_an_installed_copy_links_the_library_beside_it(tmp_path):
    run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", tmp_path / "root")
    (installed,) = Path("root").rglob("bin/rectrace")
    run(installed, "cc", "gcc", "main.c", "part.c")
    assert f"librec.so.0 => {tmp_path}/root/" in run("ldd", "a.out").stdout
    assert_traced()


@compilers
def test_a_vfork_child_records_nothing_in_its_parent(cc):
    Path("main.c").write_text(
        "#include <unistd.h>\nvoid outer(void);\n"
        "int main(void) { outer(); if (!vfork()) { outer(); _exit(0); } outer(); }\n"
    )
    quietly(cc, "-O2", "main.c", "part.c")
    record("./a.out")
    assert paths() == TREE


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "name the compiler"),
        (["no-such-compiler", "main.c"], "cannot run the compiler 'no-such-compiler'"),
        (["true", "main.c"], "does not answer like GCC or Clang"),
        (["gcc", "-m32", "-c", "main.c"], "only 64-bit"),
        (["clang", "--target=powerpc64le-linux-gnu", "main.c"], "--libdir"),
    ],
)
def test_errors_name_their_cause(arguments, cause):
    assert cause in rectrace("cc", *arguments, status=2).stderr


def test_a_launcher_may_come_before_the_compiler():
    Path("ccache").write_text('#!/bin/sh\necho "$1" >>launched\nexec "$@"\n')
    shutil.copymode(RECTRACE, "ccache")
    quietly("./ccache", "gcc", "main.c", "part.c")
    assert Path("launched").read_text() == "gcc\n"
    assert_traced()
