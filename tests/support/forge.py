"""Writes traces that no recorder would, with the right checksums, from docs/format.md's tables."""

import resource
import struct
import zlib

from reference import BLOCKS, ENTRIES, FIELDS

SIGNATURE = bytes.fromhex("89 52 54 52 41 43 45 0a 01 00 00 00")
EXIT, MARK, WORK = 0, 1, 3  # codes; the last enters the span "work"


def uints(*numbers):
    result = bytearray()
    for number in numbers:
        while number > 127:
            result.append(number & 127 | 128)
            number >>= 7
        result.append(number)
    return bytes(result)


def text(data):
    return uints(len(data)) + data


def structure(table, fields):
    assert set(fields) <= {name for name, _ in FIELDS[table]}
    return b"".join(
        uints(fields.get(name, 0)) if kind == "uint" else text(fields.get(name, b""))
        for name, kind in FIELDS[table]
    )


def number_of(table, numbers):
    return next(number for number, name in numbers.items() if name == table)


def header(table, head_size, body_size, checksums=(0, 0)):
    start = struct.pack(
        "<4s5I", b"\xb7RBK", number_of(table, BLOCKS), head_size, body_size, *checksums
    )
    return start + struct.pack("<I", zlib.crc32(start))


def block(table, body=b"", **fields):
    head = structure(table, fields)
    return header(table, len(head), len(body), map(zlib.crc32, (head, body))) + head + body


def entry(table, **fields):
    return uints(number_of(table, ENTRIES)) + text(structure(table, fields))


def log(*entries, **fields):
    body = b"".join(entries)
    return block("Log", body, **{"size": len(body), **fields})


def mark(kind, count=0, site=0, values=b""):
    return uints(kind, site, count) + text(values)


def chunk(codes=(WORK, EXIT), marks=(), deltas=(), **fields):
    """The first of thread 1 in a logical trace, unless `fields` say otherwise."""
    marks, events = b"".join(marks), len(codes) - codes.count(MARK)
    head = dict(flags=1, thread=1, sequence=1, first_id=1, next_id=2, events=events, end=events)
    head.update(steps=len(codes), code_size=1, codes_size=len(codes), codes_stored=len(codes))
    head.update(marks_size=len(marks), marks_stored=len(marks))
    if deltas:
        head.update(deltas_size=len(deltas), deltas_stored=len(deltas), end=sum(deltas))
    return block("Chunk", bytes(codes) + bytes(deltas) + marks, **{**head, **fields})


def trace(*blocks, **process):
    start = SIGNATURE + block("Process", **{"id": 1, "pid": 1, **process})
    return (
        start + log(entry("Site", id=2, name=b"work")) + b"".join(blocks) + block("Ending", kind=1)
    )


def limit_resources(memory=1 << 30):
    """For preexec_fn: that much address space, and a second of CPU time."""
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
