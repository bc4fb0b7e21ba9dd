"""Drives tests/programs/flight.c."""

import json
import os
import subprocess
import time

from harness import dump, rectrace


class Flight:
    def __init__(self, *command, **settings):
        settings = {"OUTPUT": "trace.rtrace", "FULL": "wait", **settings}
        self.process = subprocess.Popen(
            command,
            env={**os.environ, **{f"REC_{key}": value for key, value in settings.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.pid = self.process.pid
        self.do("work 0")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def do(self, line):
        print(line, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def ctl(self, *words):
        return json.loads(rectrace("ctl", self.pid, *words, "--json").stdout)

    def finish(self):
        """Lets it exit, and returns its standard error."""
        errors = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, errors
        return errors

    def kill(self):
        self.process.kill()
        self.process.wait()


def numbers(*arguments):
    """Those of the requests in a trace, in order."""
    return [event["value"] for event in dump(*arguments) if event.get("name") == "number"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
