"""A second decoder, which shares no code with rectrace. It takes each structure's fields from the
tables of docs/format.md, and is strict: whatever that page does not explain is an error."""

import collections
import io
import itertools
import re
import struct
import zlib
from types import SimpleNamespace

import zstandard
from harness import ROOT

PAGE = (ROOT / "docs" / "format.md").read_text()
FIELDS = {
    section.split("\n")[0]: re.findall(r"^\| `(\w+)` \| (uint|text) \|", section, re.MULTILINE)
    for section in PAGE.split("\n### ")
}
NOTES = {
    int(kind)
    for kinds in re.findall(r"^\| ([\d, ]+) \|", PAGE.split("*optional*")[1], re.MULTILINE)
    for kind in kinds.split(",")
    if int(kind) >= 16
}
BLOCKS = {1: "Process", 2: "Log", 3: "Chunk", 4: "Ending"}
ENTRIES = {1: "Site", 2: "Module", 3: "Source", 4: "Change", 5: "Child", 6: "Plan", 7: "Firing"}
UNWOUND, STRAY, GAP, EXITS_LOST, ENTERS_LOST, INHERITED = range(1, 7)
SPARSE = 32

Frame = collections.namedtuple("Frame", "site id time")
# `kind` is "enter", "exit", "earlier" or a mark's number. `id` is that of the span concerned.
Event = collections.namedtuple("Event", "kind site id time values", defaults=[()])


class Bytes(io.BytesIO):
    def left(self):
        return len(self.getbuffer()) - self.tell()

    def uint(self):
        number = shift = 0
        while True:
            (byte,) = self.read(1)
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    def text(self):
        return self.read(self.uint())


def structure(name, data):
    source = Bytes(data)
    result = SimpleNamespace()
    for field, kind in FIELDS[name]:  # those missing at the end are zero
        setattr(result, field, getattr(source if source.left() else Bytes(b"\0"), kind)())
    assert not source.left(), f"{name} has a field that docs/format.md lacks"
    return result


def skipped_functions(data):
    source, result = Bytes(data), []
    while source.left():
        fields = {field: getattr(source, kind)() for field, kind in FIELDS["Skipped"]}
        result.append(SimpleNamespace(**fields))
    return result


def unpacked(data, size):
    if len(data) != size:
        data = zstandard.ZstdDecompressor().decompress(data, max_output_size=size)
    assert len(data) == size
    return Bytes(data)


def blocks(data):
    source = Bytes(data)
    assert source.read(8) == bytes.fromhex("89 52 54 52 41 43 45 0a")
    (version,) = struct.unpack("<I", source.read(4))
    while header := source.read(28):
        sync, kind, head_size, body_size, *checksums = struct.unpack("<4s6I", header)
        head, body = source.read(head_size), source.read(body_size)
        assert sync == bytes.fromhex("b7 52 42 4b")
        assert checksums == [zlib.crc32(part) for part in (head, body, header[:24])]
        head = structure(BLOCKS[kind], head)
        assert kind != 1 or version == 1 + head.adaptive
        yield BLOCKS[kind], head, body


def signed(n):
    return -(n + 1) // 2 if n & 1 else n // 2


def typed_values(data):
    """Each value's type and its text, or its number modulo 2^64."""
    source = Bytes(data)
    while source.left():
        kind = source.uint()
        if kind == 2:
            yield kind, int.from_bytes(source.read(8), "little")
        elif kind in (4, 5):
            yield kind, source.text()
        else:
            yield kind, signed(source.uint()) % 2**64 if kind == 1 else source.uint()


def value(kind, content):
    if kind in (4, 5):
        return content + (b"...[cut]" if kind == 5 else b"")
    number = struct.unpack("<" + "QqdQ"[kind], content.to_bytes(8, "little"))[0]
    return bool(number) if kind == 3 else number


def next_mark(column, latest, head):
    """Its kind, site, count and typed values. `latest` has the last in each slot."""
    (first,) = column.read(1)
    if first < 128:
        mark = first, column.uint(), column.uint(), list(typed_values(column.text()))
    else:
        head.repeats += 1
        *same, earlier = latest[first % 32]
        assert len(earlier) == (first - 128) // 32 + 1
        mark = *same, [(kind, (n + signed(column.uint())) % 2**64) for kind, n in earlier]
    latest[mark[1] % 32] = mark
    return mark


def each_delta(head, deltas, longs):
    for byte in iter(lambda: deltas.read(1), b""):
        if not head.palette:
            yield byte[0] + (longs.uint() if byte[0] == 255 else 0)
            continue
        for half in byte[0] & 15, byte[0] >> 4:
            yield head.palette[half] if half < len(head.palette) else longs.uint()


def frames(data):
    source, result, span, time = Bytes(data), [], 0, 0
    while source.left():
        site, _, more_span, more_time = (source.uint() for _ in range(4))
        span, time = (span + more_span) % 2**64, (time + more_time) % 2**64
        result.append(Frame(site // 32, span, time))
    return result


def steps(head, body, timed):
    """Each step's code, time and mark. The time is None if it is for the reader to estimate."""
    head.repeats = 0
    source = Bytes(body)
    codes, deltas, longs, marks, skips = columns = [
        unpacked(source.read(getattr(head, f"{name}_stored")), getattr(head, f"{name}_size"))
        for name in ("codes", "deltas", "longs", "marks", "skips")
    ]
    time, latest, gaps = head.start, {}, each_delta(head, deltas, longs)
    stamped = list(itertools.accumulate(skips.uint() + 1 for _ in range(head.stamps)))
    assert stamped[-1:] == [head.steps] * bool(head.flags & SPARSE)
    stamped = set(stamped)
    for step in range(1, head.steps + 1):
        code = int.from_bytes(codes.read(head.code_size), "little")
        mark = next_mark(marks, latest, head) if code == 1 else None
        if stamped and step not in stamped:
            yield code, None, mark
            continue
        if timed:
            time += next(gaps)
        else:
            time += {STRAY: 1, GAP: mark[2]}.get(mark[0], 0) if mark else 1
        yield code, time, mark
    assert time == head.end and not any(part.left() for part in [source, *columns])


class Thread:
    def __init__(self, first):
        assert first.flags & 1
        self.stack = frames(first.base)
        self.events = [Event("earlier", *frame) for frame in self.stack]
        self.sequence, self.ordinal = first.sequence, first.ordinal
        self.next_id = first.first_id

    def open(self, site, time):
        self.stack.append(Frame(site, self.next_id, time))
        self.events.append(Event("enter", *self.stack[-1]))
        self.next_id += 1

    def close(self, time):
        frame = self.stack.pop()
        self.events.append(Event("exit", frame.site, frame.id, time))

    def mark(self, time, kind, site, count, data):
        if kind in (UNWOUND, EXITS_LOST):
            for _ in range(count):
                self.close(time)
        elif kind in (ENTERS_LOST, INHERITED):
            for _ in range(1 if kind == INHERITED else count):
                self.open(site, time)
        else:
            assert kind in NOTES | {STRAY, GAP}, f"docs/format.md lacks mark {kind}"
            self.next_id += count // 2 if kind == GAP else 0
            span = self.stack[-count].id if 19 <= kind <= 23 and count else None
            self.events.append(Event(kind, site, span, time, [value(*each) for each in data]))

    def take(self, head, body, timed):
        before, events, lost = list(self.stack), 0, 0
        assert (head.sequence, head.ordinal) == (self.sequence, self.ordinal)
        assert (head.first_id, head.depth) == (self.next_id, len(before))
        assert head.flags < 64 and (not head.flags & 1 or frames(head.base) == before)
        for code, time, mark in steps(head, body, timed):
            events += not mark or mark[0] == STRAY
            if mark:
                lost += mark[2] if mark[0] == GAP else 0
                self.mark(time, *mark)
            elif code:
                self.open(code - 1, time)
            else:
                self.close(time)
        assert (head.events, head.lost, head.next_id) == (events, lost, self.next_id)
        assert self.stack == before[: head.kept] + frames(head.opened)
        self.sequence += 1
        self.ordinal += events + lost
        self.name = head.name


class Trace:
    def __init__(self, path):
        self.threads, self.entries, self.ending = {}, collections.defaultdict(list), None
        self.repeats = self.palettes = 0
        for kind, head, body in blocks(path.read_bytes()):
            if kind == "Process":
                self.process = head
            elif kind == "Ending":
                self.ending = head
            elif kind == "Log":
                log = unpacked(body, head.size)
                while log.left():
                    name = ENTRIES[log.uint()]
                    self.entries[name].append(structure(name, log.text()))
            else:
                if head.thread not in self.threads:
                    self.threads[head.thread] = Thread(head)
                self.threads[head.thread].take(head, body, self.process.clock != 0)
                self.repeats += head.repeats
                self.palettes += bool(head.palette)
        self.sites = {site.id: site for site in reversed(self.entries["Site"])}
        self.plans = {plan.module: plan for plan in self.entries.get("Plan", [])}
        for plan in self.plans.values():
            plan.skipped = skipped_functions(plan.skipped)
