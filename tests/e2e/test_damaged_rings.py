"""A dead process may have written anywhere in its ring file. See common/ringfile/layout.h."""

import mmap
import signal
import struct

import pytest
from faults import STALLABLE, STALLED, rings
from forge import limit_resources
from harness import info, record, rectrace

LOG_END, RING = 4136, 65536
WRITE_POS, READ_POS, READ_SEGMENT = RING, RING + 64, RING + 72
NEXT, START, END, CAPACITY = 0, 8, 16, 24


class Words:
    def __init__(self, memory):
        self.memory = memory

    def __getitem__(self, offset):
        return struct.unpack_from("<Q", self.memory, offset)[0]

    def __setitem__(self, offset, value):
        struct.pack_into("<Q", self.memory, offset, value)


@pytest.fixture
def words(build):
    """Of a ring file that holds all of the events, since none could be written."""
    env = {**STALLED, "REC_CLOCK": "logical"}
    record(build("api/busy.c", *STALLABLE), "kill", 3, env=env, status=-signal.SIGKILL)
    with open(rings()[0], "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        yield Words(memory)


def recovered(words):
    """What `info` then says, if recovery needs little more than room to map the file."""
    rectrace("recover", preexec_fn=lambda: limit_resources(len(words.memory) + (256 << 20)))
    return info()


def test_a_queue_that_loops_is_read_once(words):
    events, segment = info()["events"], words[READ_SEGMENT] & ~1
    words[segment + END], words[segment + NEXT] = words[WRITE_POS], segment
    assert recovered(words)["events"] == events > 0


def test_a_segment_that_claims_the_whole_file_is_counted_as_lost(words):
    segment = words[READ_SEGMENT] & ~1
    words[segment + CAPACITY] = size = len(words.memory) - segment - 64
    words[WRITE_POS] = words[segment + START] + size
    assert recovered(words)["lost"] > 0


def test_a_log_that_claims_the_whole_file_keeps_its_names(words):
    names = rectrace("dump").stdout
    assert 0 < words[LOG_END] < 4096
    words[LOG_END] = 2**63
    recovered(words)
    done = rectrace("dump")
    assert done.stdout == names and "damaged" in done.stderr


def test_rings_with_no_queue_are_counted_as_lost(words):
    words[READ_SEGMENT] = 0
    words[WRITE_POS] = words[READ_POS] + 80
    assert recovered(words)["lost"] == 10
