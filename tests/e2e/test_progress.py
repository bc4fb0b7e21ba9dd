"""The progress bar. rectrace gets a clock that runs by being read, so speed plays no part."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from harness import RECTRACE, record, rectrace

BAR = re.compile(r"\rreading \[(=*)( *)\] +(\d+)%")
# The first look at the clock starts the delay, and the second draws the bar.
HOLD_WITH_BAR = {"HURRY_HOLD": "3"}


@pytest.fixture(scope="module")
def trace(build, tmp_path_factory):
    """Five million events. The logical clock leaves rectrace no waits to mention."""
    folder = tmp_path_factory.mktemp("progress")
    env = {"REC_CLOCK": "logical", "REC_RING_DIR": folder, "REC_RING": "1M"}
    record(build("faults/flood.c"), "flood", 1, 500_000, env=env, cwd=folder)
    return folder / "trace.rtrace"


@pytest.fixture(autouse=True)
def hurried(isolated, build, trace, monkeypatch):
    os.symlink(trace, "trace.rtrace")
    monkeypatch.setenv("LD_PRELOAD", str(build("hurry.c", "-shared", "-fPIC", link=[])))
    monkeypatch.setenv("RECTRACE_JOBS", "1")
    monkeypatch.setenv("TERM", "xterm")


def take_terminal():
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    """Runs a command in the foreground of a terminal of its own."""

    def __init__(self, *command, columns=100, env=None, stdout=None):
        self.fd, inner = pty.openpty()
        self.columns, self.bytes = columns, b""
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        self.process = subprocess.Popen(
            command,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=stdout or inner,
            stderr=inner,
            start_new_session=True,
            preexec_fn=take_terminal,
        )
        os.close(inner)

    @property
    def text(self):
        return self.bytes.decode(errors="replace")

    def read(self):
        assert select.select([self.fd], [], [], 120)[0], self.text
        try:
            more = os.read(self.fd, 65536)
        except OSError:  # how Linux says that the other side is closed
            more = b""
        self.bytes += more
        return more

    def read_until(self, pattern):
        while not re.search(pattern, self.text):
            assert self.read(), self.text

    def finish(self):
        self.process.stdin.close()
        while self.read():
            pass
        os.close(self.fd)
        self.status = self.process.wait()
        return self

    def screen(self):
        """The rows that a terminal would be left showing."""
        rows, at = [""], 0
        for piece in re.findall(r"(?s)\033\[[\d;]*[Km]|.", self.text):
            if piece == "\n" or (at == self.columns and piece.isprintable()):
                rows, at = [*rows, ""], 0
            if piece == "\r":
                at = 0
            elif piece == "\033[K":
                rows[-1] = rows[-1][:at]
            elif piece.isprintable():
                before, at = rows[-1][:at], at + 1
                rows[-1] = before + piece + rows[-1][at:]
        return rows


@pytest.mark.parametrize(
    "command, status",
    [
        ("report", 0),
        ("tree", 0),
        ("info", 0),
        ("slowest a --explain", 0),
        ("tree --where colour=red", 0),  # warns between two passes
        ("export --format folded -o stacks.txt", 0),
        ("export --format folded -o /dev/full", 2),
        ("diff trace.rtrace trace.rtrace", 0),
    ],
)
def test_long_work_shows_a_bar_and_leaves_nothing_of_it(command, status):
    shown = Terminal(RECTRACE, *command.split()).finish()
    plain = Terminal(RECTRACE, *command.split(), env={"TERM": "dumb"}).finish()
    assert BAR.search(shown.text) and not BAR.search(plain.text)
    assert shown.screen() == plain.screen()
    assert shown.status == plain.status == status


@pytest.mark.parametrize("command", ["report", "slowest a"])
def test_the_bar_grows_with_the_work(command):
    bars = BAR.findall(Terminal(RECTRACE, *command.split()).finish().text)
    shares = [int(share) for _, _, share in bars]
    assert shares == sorted(shares) and shares[0] < shares[-1] <= 100
    for done, left, share in bars:
        assert len(done + left) == 30 and abs(len(done) - int(share) * 0.3) <= 1.2


def test_quick_work_shows_none():
    terminal = Terminal(RECTRACE, "report", env={"HURRY_STILL": "1"}).finish()
    assert "CALLS" in terminal.text and "reading" not in terminal.text


def test_a_pipe_or_a_file_never_gets_it():
    piped = rectrace("report")
    assert "CALLS" in piped.stdout and not piped.stderr
    with open("output", "w+") as output:
        terminal = Terminal(RECTRACE, "report", stdout=output).finish()
        output.seek(0)
        assert output.read() == piped.stdout
    assert BAR.search(terminal.text) and terminal.screen() == [""]
    assert not Terminal("sh", "-c", '"$0" report >output 2>errors', RECTRACE).finish().text
    assert not os.path.getsize("errors")


@pytest.mark.parametrize("columns", [10, 20, 44])
def test_it_does_not_wrap_on_a_narrow_terminal(columns):
    terminal = Terminal(RECTRACE, "report", columns=columns, stdout=subprocess.DEVNULL).finish()
    assert bool(BAR.search(terminal.text)) == (columns > 10)
    assert terminal.screen() == [""]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=str)
def test_a_signal_wipes_it_and_is_still_fatal(number):
    terminal = Terminal(RECTRACE, "report", env=HOLD_WITH_BAR)
    terminal.read_until(BAR)
    terminal.process.send_signal(number)
    assert terminal.finish().screen() == [""] and terminal.status == -number


def test_a_job_that_is_stopped_wipes_it_and_draws_none_in_the_background():
    script = '"$0" report >output; echo stopped; bg >/dev/null; wait'
    terminal = Terminal("sh", "-mc", script, RECTRACE, env=HOLD_WITH_BAR)
    terminal.read_until(BAR)
    os.killpg(os.tcgetpgrp(terminal.fd), signal.SIGTSTP)
    terminal.read_until("stopped")
    assert len(BAR.findall(terminal.finish().text)) == 1
    assert "reading" not in "".join(terminal.screen())
    assert "CALLS" in Path("output").read_text()
