"""Makes the golden traces that today's recorder would never write, from one that it did."""

import struct
import zlib

from golden import FOLDER

GOOD = (FOLDER / "valid" / "logical.rtrace").read_bytes()
SIGNATURE_SIZE, HEADER_SIZE, CHUNK = 12, 28, 3


def block(kind, head, body):
    sizes_and_sums = len(head), len(body), zlib.crc32(head), zlib.crc32(body)
    header = b"\xb7RBK" + struct.pack("<5I", kind, *sizes_and_sums)
    return header + struct.pack("<I", zlib.crc32(header)) + head + body


def last_chunk():
    """Where it starts, where its body does, and where it ends."""
    start, found = SIGNATURE_SIZE, []
    while start < len(GOOD):
        kind, head_size, body_size = struct.unpack_from("<3I", GOOD, start + 4)
        middle = start + HEADER_SIZE + head_size
        if kind == CHUNK and body_size:
            found.append((start, middle, middle + body_size))
        start = middle + body_size
    return found[-1]


def flipped(at):
    return GOOD[:at] + bytes([GOOD[at] ^ 1]) + GOOD[at + 1 :]


START, MIDDLE, END = last_chunk()
BEFORE, HEAD = GOOD[:START], GOOD[START + HEADER_SIZE : MIDDLE]
BODY, AFTER = GOOD[MIDDLE:END], GOOD[END:]

for name, data in {
    "valid/unknown-block": BEFORE + block(99, b"head", b"body") + GOOD[START:],
    "valid/unknown-field": BEFORE + block(CHUNK, HEAD + b"\x07", BODY) + AFTER,
    "invalid/empty": b"",
    "invalid/foreign": b"Some other kind of file.\n",
    "invalid/newer-version": GOOD[:8] + b"\x63" + GOOD[9:],
    "invalid/process-cut": GOOD[: SIGNATURE_SIZE + HEADER_SIZE + 2],
    "invalid/process-damaged": flipped(SIGNATURE_SIZE + HEADER_SIZE + 2),
    "invalid/chunk-cut-in-header": GOOD[: START + 10],
    "invalid/chunk-cut-in-body": GOOD[: END - 1],
    "invalid/chunk-header-damaged": flipped(START + 8),
    "invalid/chunk-head-damaged": flipped(MIDDLE - 1),
    "invalid/chunk-body-damaged": flipped(END - 1),
    "invalid/chunk-unknown-flag": BEFORE + block(CHUNK, b"\x41" + HEAD[1:], BODY) + AFTER,
    "invalid/chunk-exits-too-often": BEFORE + block(CHUNK, HEAD, bytes(len(BODY))) + AFTER,
}.items():
    (FOLDER / f"{name}.rtrace").write_bytes(data)
