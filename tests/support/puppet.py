"""The `puppet` fixture: starts programs/puppet.c, which records one step at a time."""

import os
import subprocess

import pytest


class Puppet:
    def __init__(self, program, output, settings):
        env = {**os.environ, "REC_OUTPUT": output, "REC_FULL": "wait", **settings}
        self.process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, bufsize=0
        )

    def do(self, *steps):
        """Returns the answer to the last step."""
        for step in steps:
            self.process.stdin.write(os.fsencode(step) + b"\0")
            answer = self.process.stdout.readline()
        return answer.decode().strip()

    def end(self, *steps):
        for step in steps:
            self.do(step)
        self.process.communicate(timeout=60)


@pytest.fixture
def puppet(build):
    """puppet(output, REC_X="value") starts one."""
    started = []

    def start(output="trace.rtrace", **settings):
        started.append(Puppet(build("puppet.c"), output, settings))
        return started[-1]

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
