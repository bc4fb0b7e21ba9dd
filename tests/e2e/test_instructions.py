"""The probes may not grow. Each limit is the instructions of an enter and an exit together."""

import platform

import pytest
from harness import info, record
from tracing import traced, unsanitized

pytestmark = [unsanitized, pytest.mark.skipif(platform.machine() != "x86_64", reason="x86-64")]

TIMED, LOGICAL = {"REC_CLOCK": "auto"}, {"REC_CLOCK": "logical"}


@pytest.mark.parametrize(
    "cc, settings, limits",
    [
        ("gcc", {"REC_OUTPUT": ""}, {"span": 3, "function": 2}),
        ("gcc", {"REC_PAUSED": "on"}, {"span": 3, "function": 2}),
        ("gcc", {"REC_FILTER": "-*"}, {"span": 12, "function": 2}),
        ("gcc", LOGICAL, {"span": 52, "function": 30}),
        ("gcc", TIMED, {"span": 66, "function": 44}),
        ("gcc", {**LOGICAL, "REC_FILTER": "-parent/**"}, {"child": 80}),
        ("gcc", {**LOGICAL, "REC_FILTER": "parent/**"}, {"function": 86, "child": 30}),
        ("gcc", {**LOGICAL, "REC_SAMPLE": "parent:2"}, {"child": 80}),
        ("gcc", {**LOGICAL, "REC_CALLERS": "on"}, {"function": 152}),
        ("clang", {"REC_OUTPUT": ""}, {"span": 10, "function": 14}),
        ("clang", LOGICAL, {"span": 54, "function": 47}),
        ("clang", TIMED, {"span": 68, "function": 53}),
    ],
    ids=str,
)
def test_instructions_for_one_call(cc, settings, limits):
    lines = record(traced(cc, "-O2", "steps.c"), env=settings).stdout.splitlines()
    counts = {name: int(count) for name, count in map(str.split, lines)}
    if settings is TIMED and info()["traces"][0]["clock"] != "rdtsc":
        pytest.skip("this machine's counter is not trusted")
    for name, limit in limits.items():
        assert 0 < counts[name] <= limit, name
