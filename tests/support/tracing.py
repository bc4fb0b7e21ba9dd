"""Builds programs with every function traced."""

import functools
import platform
import tempfile
from pathlib import Path

import pytest
from harness import INCLUDE, LINK_SHARED, PROGRAMS, RECTRACE, ROOT, SANITIZE, paths, record, run

SOURCES = PROGRAMS / "functions"
DUKTAPE = ROOT / "bench" / "workloads" / "duktape"
WRAPPED = [RECTRACE, "cc"]
CXX = {"gcc": "g++", "clang": "clang++"}

_folder = tempfile.TemporaryDirectory(prefix="librec-traced-")

# The library's sanitizer is GCC's, whose runtime Clang does not link.
gcc_only_if_sanitized = pytest.mark.skipif(bool(SANITIZE), reason="needs GCC's sanitizer runtime")
unsanitized = pytest.mark.skipif(bool(SANITIZE), reason="does not work under a sanitizer")
x86_64_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="is written for x86-64")
CLANG = pytest.param("clang", marks=gcc_only_if_sanitized)
compilers = pytest.mark.parametrize("cc", ["gcc", CLANG])
levels = pytest.mark.parametrize("level", ["-O0", "-O2"])


def compile_traced(cc, *arguments, output, lines=False):
    """`cc` is gcc or clang, through `rectrace cc`, or "plain" for gcc -finstrument-functions."""
    plain = cc == "plain"
    cc = "gcc" if plain else cc
    cc = CXX[cc] if any(str(word).endswith(".cc") for word in arguments) else cc
    wrapped = [*WRAPPED, *(["--lines"] if lines else []), cc]
    command = [cc, "-finstrument-functions", *INCLUDE] if plain else wrapped
    link = [] if "-c" in arguments else [*(LINK_SHARED if plain else []), *SANITIZE]
    # Only the link is sanitized: the sanitizers' own constructors would be traced.
    if SANITIZE and link:
        link = [f"-l{name}" for name in _runtimes()] + link[:-1]
        command += ["-Wl,--no-as-needed"]
    run(*command, "-D_GNU_SOURCE", "-g", "-o", output, *arguments, *link, timeout=600)
    return Path(output).resolve()


def _runtimes():
    names = {"address": "asan", "undefined": "ubsan", "thread": "tsan"}
    return [names[name] for name in SANITIZE[0].split("=")[1].split(",")]


@functools.cache
def traced(cc, *arguments):
    """Builds once. Arguments that are no options name files in tests/programs/functions."""
    words = [word if word.startswith("-") else SOURCES / word for word in arguments]
    name = next(Path(word).stem for word in arguments if not word.startswith("-"))
    return compile_traced(cc, *words, output=Path(tempfile.mkdtemp(dir=_folder.name)) / name)


def traced_case(cc, name, *flags):
    """Builds tests/programs/`name`, at -O2 unless `flags` say otherwise."""
    return traced(cc, "-O2", str(PROGRAMS / name), *flags)


def tree_of(program, *arguments, under="", **settings):
    """Records a run, which must draw no complaint, and returns its calls by path below `under`."""
    assert record(program, *arguments, env=settings).stderr == ""
    prefix = under + ";" if under else ""
    return {path[len(prefix) :]: n for path, n in paths().items() if path.startswith(prefix)}


def scene(program, name, **settings):
    return tree_of(program, name, under=f"main;{name}", **settings)


def without(tree, *hidden):
    """The tree that is left if these names are hidden and their children kept."""
    result = {}
    for path, calls in tree.items():
        names = path.split(";")
        if names[-1] not in hidden:
            kept = ";".join(name for name in names if name not in hidden)
            result[kept] = result.get(kept, 0) + calls
    return result
