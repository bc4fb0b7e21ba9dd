"""Processes to attach to, and what must be true of them afterwards."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import RECTRACE, rectrace

CANNOT_PREPARE = 77


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Target:
    """A program that says "ready", takes letters for commands, and ends with its input."""

    def __init__(self, *command, env=None, **options):
        self.process = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        )
        self.pid = self.process.pid
        line = self.process.stdout.readline()
        if not line and self.process.wait() == CANNOT_PREPARE:
            pytest.skip("this kernel cannot do that")
        assert line == "ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *unused):
        self.process.kill()
        self.process.communicate()

    def do(self, letters):
        """Returns the last answer."""
        for letter in letters:
            self.process.stdin.write(letter)
            self.process.stdin.flush()
            answer = self.process.stdout.readline().strip()
        return answer

    def await_sleep(self):
        wait_until(
            lambda: all("\nState:\tS" in status for status in of_threads(self.pid, "status"))
        )

    def finish(self):
        """Returns its exit status, and what else it has printed."""
        output = self.process.communicate(timeout=60)[0]
        return self.process.returncode, output


def of_threads(pid, file):
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            yield (task / file).read_text()
        except (FileNotFoundError, ProcessLookupError):
            pass


def has_librec_threads(pid):
    return any(name.startswith("librec") for name in of_threads(pid, "comm"))


def is_traced(pid):
    return any("\nTracerPid:\t0\n" not in status for status in of_threads(pid, "status"))


def changed_code(pid, ignored="libz"):
    """The files whose code in the process's memory is not as on disk."""
    changed = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, rights, offset, _, _, *path = line.split(maxsplit=5)
            if "x" not in rights or not path or path[0][0] != "/" or ignored in path[0]:
                continue
            start, end = (int(address, 16) for address in span.split("-"))
            with open(path[0], "rb") as file:
                wanted = os.pread(file.fileno(), end - start, int(offset, 16))
            if "w" in rights or os.pread(memory.fileno(), len(wanted), start) != wanted:
                changed.add(Path(path[0]).name)
    return changed


def status_of(pid):
    return dict(re.findall(r"(\w+):\s*(.*)", Path(f"/proc/{pid}/status").read_text()))


def outward_state(pid):
    """Without the two signals that glibc keeps for its threads."""
    status = status_of(pid)
    signals = [int(status[key], 16) & ~(3 << 31) for key in ("SigBlk", "SigIgn", "SigCgt")]
    return signals, status["Threads"], status["TracerPid"], os.listdir(f"/proc/{pid}/fd")


def start_attach(pid, *flags):
    command = [str(word) for word in (RECTRACE, "attach", pid, *flags)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8")


@contextmanager
def attached(pid, *flags, end=signal.SIGINT):
    """Records for as long as the block runs. `said` then has what rectrace printed."""
    with start_attach(pid, *flags) as process:
        try:
            process.said = process.stderr.readline()
            assert "attached to" in process.said
            yield process
            if end:
                process.send_signal(end)
            process.said += process.communicate(timeout=60)[1]
            assert process.returncode == (-end if end == signal.SIGKILL else 0), process.said
        finally:
            process.kill()


def refusal(pid, *flags, **options):
    said = rectrace("attach", pid, "--for", "1ms", *flags, status=2, **options).stderr
    assert said.count("\n") == 1
    return said
