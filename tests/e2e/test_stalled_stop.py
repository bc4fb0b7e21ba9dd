"""A program ends as an untraced one would, also after rec_stop() has given up on the sink."""

import fcntl
import os
from pathlib import Path

import pytest
from faults import Running, unsanitized
from harness import info, paths

OUTPUT = "buffered by main\nbuffered by the last thread\nbuffered by an atexit handler\n"


@pytest.mark.slow
@unsanitized
@pytest.mark.parametrize("sink", ["stays stalled", "resumes", "resumes and is stopped again"])
def test_pthread_exit_in_main_still_leads_to_exit(build, sink):
    os.mkfifo("pipe")
    env = {"REC_OUTPUT": "pipe", "REC_RING": "4M", "REC_FLUSHERS": 3}
    command = [build("faults/stalled.c"), "end_threads", *["again"] * sink.endswith("again")]
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        with Running(*command, env=env) as program:
            if sink != "stays stalled":
                os.set_blocking(pipe.fileno(), True)
                Path("trace.rtrace").write_bytes(pipe.read())
                assert info()["finished"] and paths() == {"work": 10000}
            output, errors = program.communicate(timeout=60)
    assert (program.returncode, output) == (0, OUTPUT)
    assert errors.count("\n") == 1 and "left unfinished" in errors
