"""What the tests of faults share. Their programs are in tests/programs/faults."""

import array
import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from harness import PROGRAMS, SANITIZER, info, record, rectrace, run

NO_RSEQ = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
TINY_RING = {"REC_RING": "64K"}
# A program that is built with these flags has its output held up if it runs with STALLED.
STALLABLE = (PROGRAMS / "faults" / "backlog.c", "-Wl,--wrap=rec_flush")
STALLED = {"STALLED": "1"}
LOSSY = {**TINY_RING, **STALLED, "REC_FULL": "drop"}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as another user")
unsanitized = pytest.mark.skipif(bool(SANITIZER), reason="cannot run with a sanitizer's runtime")


def need(tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")


def unshare(*flags):
    """The start of a command that runs in new namespaces."""
    need("unshare")
    if run("unshare", *flags, "true", status=None).returncode:
        pytest.skip(f"needs the privilege for unshare {' '.join(flags)}")
    return ["unshare", *flags]


def after_mount(*arguments):
    """The start of a command that runs with this mount, which nothing else sees."""
    words = " ".join(f"'{word}'" for word in arguments)
    return [*unshare("-m"), "sh", "-c", f'mount {words} && exec "$@"', "sh"]


def split_messages(stderr):
    """The library's lines, and the program's."""
    # LeakSanitizer says this in the child of any process that has a second thread.
    lines = [line for line in stderr.splitlines() if "was not suspended" not in line]
    ours = [line for line in lines if line.startswith("librec: ")]
    return ours, [line for line in lines if line not in ours]


def unharmed(*command, env=None, status=0, says=(), **options):
    """Runs a program untraced and then traced, which must make no difference to it.

    The library must print one line for each of `says`, holding it. None allows any.
    """
    plain = {key: value for key, value in (env or {}).items() if not key.startswith("REC_")}
    options.setdefault("stdin", subprocess.DEVNULL)
    untraced = run(*command, env=plain, status=status, **options)
    traced = record(*command, env=env, status=status, **options)
    traced.messages, others = split_messages(traced.stderr)
    assert (traced.stdout, others) == (untraced.stdout, untraced.stderr.splitlines())
    if says is not None:
        assert len(traced.messages) == len(says), traced.messages
        assert all(part in line for part, line in zip(says, traced.messages)), traced.messages
    return traced


class Running(subprocess.Popen):
    """A traced program that says "ready", and goes on when it is sent a byte."""

    def __init__(self, *command, env=None, **options):
        settings = {"REC_OUTPUT": "trace.rtrace", "REC_FULL": "wait", **(env or {})}
        super().__init__(
            [str(word) for word in command],
            env={**os.environ, **{key: str(value) for key, value in settings.items()}},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        try:
            self.await_ready()
        except BaseException:
            self.die()
            raise

    def await_ready(self):
        assert self.stdout.readline() == "ready\n", self.stderr.read()

    def release(self):
        self.stdin.write(".")
        self.stdin.flush()

    def step(self):
        self.release()
        self.await_ready()

    def finish(self, status=0):
        """Ends the input, and returns what was printed on standard error."""
        output, errors = self.communicate(timeout=120)
        assert (self.returncode, output) == (status, ""), errors
        return errors

    def die(self):
        self.kill()
        self.wait()

    def __exit__(self, *exception):
        self.kill()
        super().__exit__(*exception)


@contextlib.contextmanager
def small_disk(size):
    """A folder on a file system of its own, which goes with the process that holds it."""
    point = Path("small").resolve()
    point.mkdir()
    mount = after_mount("-t", "tmpfs", "-o", f"size={size}", "none", point)
    with Running(*mount, "sh", "-c", "echo ready; read line") as holder:
        yield Path(f"/proc/{holder.pid}/root{point}")


def refusing(build, error, *calls):
    """The start of a command for which these system calls fail."""
    return [build("faults/refuse.c", "-DREC_DISABLE", link=[]), error, *calls, "--"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def counters():
    """What the last program left in its shared counters."""
    return array.array("Q", Path("counters").read_bytes())


def rings():
    return sorted(Path(os.environ["REC_RING_DIR"]).iterdir())


def traces(pattern="*.rtrace"):
    return sorted(path.name for path in Path().glob(pattern))


def threads_by_name(*arguments):
    return {
        thread["name"]: thread
        for trace in info(*arguments)["traces"]
        for thread in trace["threads"]
    }


def warnings(*arguments):
    return rectrace("report", *arguments).stderr


def alone(trace):
    """A copy of one file of a run, away from the others."""
    folder = Path(f"alone-{Path(trace).name}.d")
    folder.mkdir(exist_ok=True)
    return shutil.copy(trace, folder / "trace.rtrace")
