"""Fixtures for rectrace: `cli` on traces of programs/script.c, and `scene`."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import RECTRACE, as_json, lines, rectrace


class Cli:
    def __init__(self, program):
        self.program = program

    @staticmethod
    def start(*arguments, under=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([*under, RECTRACE, *arguments], encoding="utf-8", **options)

    lines = staticmethod(lines)
    json = staticmethod(as_json)

    def scripted(self, steps):
        """The command that runs the steps: a list, or a string with spaces between them."""
        steps = steps.split() if isinstance(steps, str) else steps
        Path("script").write_bytes(b"".join(os.fsencode(step) + b"\0" for step in steps))
        return [self.program, "script"]

    def record(self, steps, *flags, clock="logical", status=0):
        return rectrace("record", "--clock", clock, *flags, *self.scripted(steps), status=status)


@pytest.fixture
def cli(build, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("TERM", "xterm")
    return Cli(build("script.c"))


@pytest.fixture
def scene(build, monkeypatch):
    """scene("name", *flags) records a scene of programs/scenes.c."""
    monkeypatch.setenv("LC_ALL", "C.UTF-8")

    def record_scene(name, *flags, clock="logical"):
        rectrace("record", "--clock", clock, *flags, build("scenes.c"), name)

    return record_scene
