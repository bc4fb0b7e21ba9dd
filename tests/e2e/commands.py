"""The `cli` fixture: rectrace, on traces of programs/script.c."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import RECTRACE, rectrace


class Cli:
    def __init__(self, program):
        self.program = program

    @staticmethod
    def start(*arguments, under=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen([*under, RECTRACE, *arguments], encoding="utf-8", **options)

    @staticmethod
    def lines(*arguments):
        return rectrace(*arguments).stdout.splitlines()

    @staticmethod
    def json(*arguments):
        return json.loads(rectrace(*arguments, "--json").stdout)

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
