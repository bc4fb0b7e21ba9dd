"""Runs tests/programs/api/play.c, whose opening comment lists the words of a script."""

import functools
import json
import shlex
import tempfile
from pathlib import Path

from harness import INCLUDE, LINK_SHARED, PROGRAMS, SANITIZE, dump, record, rectrace, run
from tracing import compile_traced

SOURCES = PROGRAMS / "api"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")
LANGUAGES = {
    "gcc": ("-xc", "-std=c11"),
    "clang": ("-xc", "-std=c11"),
    "g++": ("-xc++", "-std=c++17"),
    "clang++": ("-xc++", "-std=c++17"),
}

_folder = tempfile.TemporaryDirectory(prefix="librec-play-")


@functools.cache
def library():
    path = Path(_folder.name) / "libfoo.so"
    run("gcc", "-O2", "-shared", "-fPIC", *INCLUDE, "-o", path, SOURCES / "library.c", *LINK_SHARED)
    return path


@functools.cache
def player(hooks=None):
    """`hooks` is as for compile_traced(), or None for no traced functions."""
    path = Path(_folder.name) / f"play-{hooks}"
    words = ["-O2", SOURCES / "play.c", "-Wl,--no-as-needed", library()]
    if hooks:
        return compile_traced(hooks, *words, output=path)
    run("gcc", *INCLUDE, *SANITIZE, "-o", path, *words, *LINK_SHARED)
    return path


def play(script, hooks=None, **settings):
    """Records the script, and returns the lines that it printed."""
    return record(player(hooks), *shlex.split(script), env=settings).stdout.splitlines()


def play_unrecorded(script, hooks=None, **settings):
    return run(player(hooks), *shlex.split(script), env=settings).stdout.splitlines()


def events(*kinds):
    return [event for event in dump() if event["event"] in kinds]


def faults():
    """What the decoder holds against the program."""
    return [event.get("message", "stray") for event in events("rec.misuse", "rec.stray")]


def logical_paths():
    """Calls by path, with tasks and linked work under the spans that started them."""

    def below(nodes, prefix):
        for node in nodes:
            yield prefix + node["name"], node["calls"]
            yield from below(node["children"], f"{prefix}{node['name']};")

    return dict(below(json.loads(rectrace("tree", "--logical", "--json").stdout)["roots"], ""))
