"""Builds programs with no help from librec, and records them with --instrument."""

import functools
import tempfile
from pathlib import Path

from harness import BUILD, INCLUDE, PROGRAMS, info, rectrace, run
from tracing import CXX, unsanitized, x86_64_only

needs_instrumenting = [x86_64_only, unsanitized]
CACHE = {"XDG_CACHE_HOME": BUILD / "cache"}

_folder = tempfile.TemporaryDirectory(prefix="librec-plain-")


@functools.cache
def plain(source, *flags, cc="gcc"):
    """Builds tests/programs/`source` once, at -O2 unless `flags` say otherwise."""
    program = Path(tempfile.mkdtemp(dir=_folder.name)) / Path(source).stem
    common = ["-O2", "-g", "-D_GNU_SOURCE", "-DREC_DISABLE", "-pthread", *INCLUDE]
    run(
        CXX[cc] if source.endswith(".cc") else cc, *common, PROGRAMS / source, *flags, "-o", program
    )
    return program


def instrument(flags, *command, env=None, **options):
    """`flags` are those of `rectrace record`, in one string."""
    return rectrace("record", *flags.split(), "--", *command, env=CACHE | (env or {}), **options)


def instrumented():
    """What the trace says of each module, by the name of its file."""
    return {Path(row["module"]).name: row for row in info()["instrumented"]}


def skipped():
    return {each["name"] for row in instrumented().values() for each in row["skipped"]}
