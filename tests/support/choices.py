"""Builds and records programs/lines/choices.c."""

import functools
import json
import tempfile
from pathlib import Path

from harness import PROGRAMS, rectrace
from tracing import compile_traced

SOURCE = PROGRAMS / "lines" / "choices.c"
_folder = tempfile.TemporaryDirectory(prefix="librec-choices-")


@functools.cache
def choices(cc="gcc", *flags, lines=True):
    output = Path(tempfile.mkdtemp(dir=_folder.name)) / "choices"
    return compile_traced(cc, SOURCE, "-pthread", *flags, output=output, lines=lines)


def line_of(word):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {word}"))


def trace_of(name, program, words, *flags, status=0):
    rectrace("record", "-o", name, *flags, "--", program, *words.split(), status=status)
    return name


def diff(*arguments, status=1):
    return json.loads(rectrace("diff", "--json", *arguments, status=status).stdout)
