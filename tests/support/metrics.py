"""Reads exported metrics, and works out from `dump` what they should be."""

import collections
import functools
import math
import struct
from pathlib import Path

from harness import dump, rectrace

DURATION, CALLS, ERRORS = (f"librec.span.{word}" for word in ("duration", "calls", "errors"))
NOT_WHOLE = {"earlier", "unknown", "open", "later", "exit-lost", "clock-jump"}
DELTA, CUMULATIVE = 1, 2


def take_varint(data, at):
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def fields(data):
    """A message of Protocol Buffers, as a list of values for each field."""
    found, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = take_varint(data, at)
        value, at = (8, at) if key % 8 == 1 else take_varint(data, at)
        if key % 8:
            value, at = data[at : at + value], at + value
        found[key // 8].append(value)
    return found


def packed(data):
    at = 0
    while at < len(data):
        number, at = take_varint(data, at)
        yield number


def fixed(form, values):
    return struct.unpack("<" + form, values[0])[0] if values else 0


def signed(number):
    return number // 2 ^ -(number % 2)


def attributes(pairs):
    def value(any_value):
        ((kind, (found,)),) = fields(any_value).items()
        return {1: bytes.decode, 2: bool, 3: int}[kind](found)

    return {pair[1][0].decode(): value(pair[2][0]) for pair in map(fields, pairs)}


def figures(point, is_histogram):
    if not is_histogram:
        value = fixed("d", point[4]) if point[4] else fixed("q", point[6])
        return {"attributes": attributes(point[7]), "value": value}
    positive = fields(point[8][0])
    return {
        "attributes": attributes(point[1]),
        "count": fixed("Q", point[4]),
        **{key: fixed("d", point[at]) for key, at in (("sum", 5), ("min", 12), ("max", 13))},
        "scale": signed(point[6][0]),
        "zeroes": fixed("Q", point[7]),
        "offset": signed(positive[1][0]),
        "counts": list(packed(positive[2][0])),
    }


def points_in(request):
    """Each point as a dictionary, with what its metric and its resource say."""
    points = []
    for process in map(fields, fields(request)[1]):
        (scope,) = map(fields, process[2])
        for metric in map(fields, scope[2]):
            data = fields((metric[5] + metric[7] + metric[10])[0])
            points += [
                {
                    "resource": attributes(fields(process[1][0])[1]),
                    "metric": metric[1][0].decode(),
                    "unit": b"".join(metric[3]).decode(),
                    "temporality": sum(data[2]),
                    "start": fixed("Q", point[2]),
                    "time": fixed("Q", point[3]),
                    **figures(point, metric[10]),
                }
                for point in map(fields, data[1])
            ]
    return points


def export(*arguments, **options):
    Path("metrics.otlp").unlink(missing_ok=True)
    rectrace("export", "--metrics", "-o", "metrics.otlp", *arguments, **options)
    return points_in(Path("metrics.otlp").read_bytes())


def series(points, metric, name):
    return [p for p in points if p["metric"] == metric and p["attributes"]["span.name"] == name]


def totals(points, metric=CALLS, key="value"):
    found = collections.Counter()
    for point in points:
        if point["metric"] == metric:
            found[point["attributes"]["span.name"]] += point[key]
    return found


@functools.cache
def bucket_index(ns, scale):
    """The i with 2^i < (ns / 10^9)^(2^scale) <= 2^(i + 1), in exact arithmetic."""
    above, below = ns ** (1 << scale), 10 ** (9 << scale)
    index = math.floor(math.log2(ns / 1e9) * 2**scale) - 2
    while above << max(-index - 1, 0) > below << max(index + 1, 0):
        index += 1
    return index


def check_histogram(point, durations):
    buckets = collections.Counter(bucket_index(ns, point["scale"]) for ns in durations if ns)
    assert +collections.Counter(dict(enumerate(point["counts"], point["offset"]))) == buckets
    assert (point["count"], point["zeroes"]) == (len(durations), durations.count(0))
    for key, figure in ("sum", sum), ("min", min), ("max", max):
        assert point[key] == figure(durations) / 1e9
    assert len(point["counts"]) <= 160
    assert point["scale"] == 5 or len(point["counts"]) > 80


def whole_durations(*arguments):
    """By name."""
    found = collections.defaultdict(list)
    for event in dump(*arguments):
        flags = set(event.get("flags", ()))
        if event["event"] == "span.exit" and not flags & {*NOT_WHOLE, "inherited"}:
            found[event["name"]].append(event["dt_ns"])
    return found
