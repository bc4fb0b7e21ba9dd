"""Each way of installing that docs/install.md gives, away from the checkout."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import PROGRAMS, RECTRACE, ROOT, record, run

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "install.md").read_text()
DEEPEST = "main;parse_module;parse_function;parse_expr 1\n"


def example(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def meson(*arguments, **options):
    return run("meson", *arguments, timeout=900, **options)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files as they are now, committed to a repository of their own."""
    path = tmp_path_factory.mktemp("git") / "librec"
    shutil.copytree(ROOT, path, ignore=shutil.ignore_patterns(".git", "build", "build-*"))
    git = ["git", "-C", path, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--initial-branch=main")
    run(*git, "add", ".")
    run(*git, "-c", "commit.gpgsign=false", "commit", "-m", "Add everything")
    return path


@pytest.fixture(scope="module")
def prefix(repository, tmp_path_factory):
    """Everything, installed from a `meson dist` archive, with the sources and the build deleted."""
    work = tmp_path_factory.mktemp("work")
    path = tmp_path_factory.mktemp("installed") / "any prefix"
    meson("setup", work / "dist", repository)
    meson("dist", "-C", work / "dist", "--no-tests", "--formats=gztar")
    (archive,) = (work / "dist" / "meson-dist").glob("librec-*.tar.gz")
    run("tar", "-xf", archive, "-C", work)
    (sources,) = work.glob("librec-*")
    quickly = ["-Doptimization=0", "-Ddebug=false"]
    meson("setup", work / "build", sources, f"--prefix={path}", "--libdir=lib", *quickly)
    meson("install", "-C", work / "build")
    shutil.rmtree(work)
    return path


@pytest.fixture
def library_dependencies():
    """An environment in which pkg-config knows liburcu and zstd, and nothing else."""
    Path("known").mkdir()
    for name in ("liburcu-bp", "libzstd"):
        shutil.copy(run("pkg-config", "--path", name).stdout.strip(), "known")
    return {"PKG_CONFIG_LIBDIR": Path("known").resolve(), "PKG_CONFIG_PATH": ""}


@pytest.fixture(autouse=True)
def source(isolated):
    shutil.copy(PROGRAMS / "compiler.c", "main.c")


def pkg_config(prefix, *flags):
    env = {"PKG_CONFIG_PATH": prefix / "lib" / "pkgconfig"}
    return shlex.split(run("pkg-config", "--cflags", "--libs", *flags, "librec", env=env).stdout)


def decoded(program, decoder, **env):
    assert record(program, env=env).stderr == ""
    return run(decoder, "export", "--format=folded", "--weight=calls").stdout


def is_shared(program):
    return "librec.so.0" in run("readelf", "--dynamic", program).stdout


def test_shared_with_pkg_config(prefix):
    run("gcc", "main.c", *pkg_config(prefix))
    assert is_shared("a.out")
    assert DEEPEST in decoded("./a.out", prefix / "bin/rectrace", LD_LIBRARY_PATH=prefix / "lib")


def test_static_with_pkg_config(prefix):
    run("gcc", "-static", "main.c", *pkg_config(prefix, "--static"), "-Wl,--fatal-warnings")
    assert DEEPEST in decoded("./a.out", prefix / "bin/rectrace")


@pytest.mark.parametrize("flags", [[], ["-static"]], ids=["shared", "static"])
def test_the_installed_cc_works_after_the_prefix_is_moved(prefix, flags):
    rectrace = shutil.copytree(prefix, Path("moved").resolve(), symlinks=True) / "bin/rectrace"
    Path("plain.c").write_text("#include <librec.h>\nvoid leaf(void) {}\nint main() { leaf(); }")
    assert str(prefix) not in run(rectrace, "cc", "--print", "gcc").stdout
    run(rectrace, "cc", "gcc", "-g", "plain.c", *flags)
    run(rectrace, "record", "--", "./a.out")
    assert "main;leaf 1" in run(rectrace, "export", "--format=folded", "--weight=calls").stdout


def test_headers_and_manual_are_installed_and_doctor_finds_its_program(prefix):
    run("diff", "--recursive", ROOT / "include", prefix / "include")
    assert (prefix / "share/man/man1/rectrace.1").read_text().startswith(".TH RECTRACE")
    assert "complete -F" in (prefix / "share/bash-completion/completions/rectrace").read_text()
    result = run(prefix / "bin/rectrace", "doctor", status=None)
    assert result.returncode in (0, 1) and "cannot find" not in result.stderr


def test_a_cmake_project(prefix):
    Path("CMakeLists.txt").write_text(example("cmake"))
    run("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "out")
    assert DEEPEST in decoded("out/app", prefix / "bin/rectrace")


def test_another_librec_on_the_linkers_path_is_not_taken(prefix):
    Path("other.c").write_text("void rec_init(void) {}")
    run("gcc", "-shared", "-Wl,-soname,librec.so.1", "other.c", "-o", "librec.so")
    for command in (
        ["gcc", "main.c", *pkg_config(prefix)],
        [prefix / "bin/rectrace", "cc", "gcc", "main.c"],
    ):
        run(*command, env={"LIBRARY_PATH": os.getcwd()})
        assert is_shared("a.out")


def test_a_meson_subproject_from_a_git_url(repository, library_dependencies):
    Path("subprojects").mkdir()
    Path("subprojects/librec.wrap").write_text(example("ini").replace("URL", repository.as_uri()))
    static = "executable('static', 'main.c', dependencies: dependency('librec', static: true))\n"
    Path("meson.build").write_text(example("meson") + static)
    meson("setup", "out", "--werror", env=library_dependencies)
    meson("compile", "-C", "out")
    assert is_shared("out/app") and not is_shared("out/static")
    assert DEEPEST in decoded("out/app", RECTRACE)
    assert DEEPEST in decoded("out/static", RECTRACE)


def test_the_library_alone_staged_for_a_package(repository, library_dependencies):
    options = ["-Drectrace=false", "--prefix=/opt/librec", "--libdir=lib", "--buildtype=plain"]
    meson("setup", "out", repository, *options, env=library_dependencies)
    meson("install", "-C", "out", "--destdir", Path("stage").resolve())
    prefix = Path("stage/opt/librec").resolve()
    assert sorted(os.listdir(prefix)) == ["include", "lib"]
    # The decoder's libraries that have no pkg-config file are not found through it.
    assert not re.search("Zydis|criterion", Path("out/meson-logs/meson-log.txt").read_text())
    run("gcc", "main.c", *pkg_config(prefix, f"--define-variable=prefix={prefix}"))
    assert DEEPEST in decoded("./a.out", RECTRACE, LD_LIBRARY_PATH=prefix / "lib")


@pytest.fixture
def headers():
    """Links to the system's headers, to be rearranged. setup_with() has the compiler use them."""
    path = Path("root/usr/include")
    path.mkdir(parents=True)
    for entry in Path("/usr/include").iterdir():
        (path / entry.name).symlink_to(entry)
    return path


def setup_with(headers, **options):
    env = {"CC": "gcc", "CFLAGS": f"-isysroot {headers.parents[1].resolve()}"}
    return meson("setup", "out", ROOT, "--buildtype=plain", env=env, **options)


def test_libibertys_headers_are_found_where_fedora_puts_them(headers):
    for header in Path("/usr/include/libiberty").glob("*.h"):
        if not (headers / header.name).exists():
            (headers / header.name).symlink_to(header)
    (headers / "libiberty").unlink(missing_ok=True)
    assert '"libiberty/demangle.h" : NO' in setup_with(headers).stdout
    users = [
        os.path.relpath(source, "out") + "^"
        for folder in ("librec", "decode")
        for source in (ROOT / folder).rglob("*.c")
        if re.search("(?i)#include.*(iberty|<demangle)", source.read_text())
    ]
    assert users
    run("ninja", "-C", "out", *users)


def test_an_older_glibc_is_refused_by_name(headers):
    least = re.search(r"glibc 2\.(\d+)", PAGE)
    features = headers / "features.h"
    older = re.sub(
        r"(define\s+__GLIBC_MINOR__).*", rf"\1 {int(least[1]) - 1}", features.read_text()
    )
    features.unlink()
    features.write_text(older)
    assert f"needs {least[0]} or later" in setup_with(headers, status=1).stdout


def test_an_older_glib_is_refused_by_name():
    least = int(re.search(r"GLib 2\.(\d+)", PAGE)[1])
    Path("glib-2.0.pc").write_text(f"Name: GLib\nDescription: Older\nVersion: 2.{least - 1}.0\n")
    done = meson("setup", "out", ROOT, env={"PKG_CONFIG_PATH": os.getcwd()}, status=1)
    assert re.search(rf"ERROR.*glib-2\.0.*>=2\.{least}", done.stdout)
