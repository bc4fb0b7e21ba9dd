"""Forges traces of several threads with exact times."""

import struct
from pathlib import Path

from forge import EXIT, MARK, block, entry, log, mark, trace, uints

NAMES = ["request", "wait", "job", "resize", "store", "loop", "level"]
FIRST_SITE = 3
MARKS = {"count": 25, "make": 32, "link": 33, "unlink": 34, "resume": 35, "suspend": 36}
MARKS["held"] = 16


def thread(number, script):
    """A chunk of steps like `+NAME`, `-` and `make:ID`. A number is the time of those after it."""
    codes, marks, deltas, now, last = [], [], [], 0, 0
    for word in script.split():
        if word.isdigit():
            now = int(word)
            continue
        kind, _, value = word.partition(":")
        if kind == "count":
            real = uints(2) + struct.pack("<d", float(value))
            marks.append(mark(MARKS[kind], site=FIRST_SITE + NAMES.index("level"), values=real))
        elif kind in MARKS:
            marks.append(mark(MARKS[kind], values=uints(0, int(value or 0))))
        codes.append(MARK if kind in MARKS else EXIT if word == "-" else enter(word[1:]))
        deltas.append(now - last)
        last = now
    return timed_chunk(codes, marks, deltas, thread=number)


def enter(name):
    return FIRST_SITE + NAMES.index(name) + 1


def timed_chunk(codes, marks, deltas, **head):
    columns = {
        "codes": bytes(codes),
        "deltas": bytes(min(delta, 255) for delta in deltas),
        "longs": uints(*(delta - 255 for delta in deltas if delta >= 255)),
        "marks": b"".join(marks),
    }
    for name, column in columns.items():
        head[f"{name}_size"] = head[f"{name}_stored"] = len(column)
    events = len(codes) - len(marks)
    head.update(flags=1, sequence=1, first_id=1, next_id=1 + events // 2, events=events)
    head.update(steps=len(codes), code_size=1, end=sum(deltas))
    return block("Chunk", b"".join(columns.values()), **head)


def write_timed(*scripts, **process):
    """trace.rtrace, with a thread for each script."""
    sites = (entry("Site", id=FIRST_SITE + at, name=name.encode()) for at, name in enumerate(NAMES))
    threads = (thread(number, script) for number, script in enumerate(scripts, 1))
    Path("trace.rtrace").write_bytes(trace(log(*sites), *threads, clock=1, **process))
