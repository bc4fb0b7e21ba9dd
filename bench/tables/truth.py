"""How far the probes bend Duktape's profile."""

import re
from pathlib import Path

from bench.machine import SCRATCH, expect, rectrace_json, run
from bench.rows import Row, Table, trial
from bench.workload import DUKTAPE, script

TIMES = 4
# A phase is a built-in function of JavaScript that the script calls no more often than this.
PHASE_CALLS_MAX = 10 * TIMES


def rows(trace: Path, *flags: str) -> dict[str, dict[str, int]]:
    return {span["name"]: span for span in rectrace_json("report", *flags, trace)["spans"]}


def shares(names: list[str], trace: Path, *flags: str) -> list[float]:
    found = rows(trace, *flags)
    return [found[name]["total_ns"] / found["main"]["total_ns"] for name in names]


@trial
def true_shares() -> dict[str, float]:
    """Of the five longest phases, in a run that records no other function."""
    counts = {name: row["calls"] for name, row in rows(DUKTAPE.kept_trace(TIMES).path).items()}
    names = [name for name in counts if re.match("duk_bi_.*(_object_|_prototype_)", name)]
    names = [name for name in names if counts[name] <= PHASE_CALLS_MAX]
    trace = DUKTAPE.recorded("phases", TIMES, REC_FILTER=",".join(["main", *names]))[1]
    expect("events of the phases", trace.events, 2 * (1 + sum(map(counts.__getitem__, names))))
    longest = sorted(zip(shares(names, trace.path), names), reverse=True)[:5]
    return {name: share for share, name in longest}


def worst_error(mode: str, *flags: str) -> float:
    true = true_shares()
    seen = shares(list(true), DUKTAPE.whole(mode, TIMES)[1].path, *flags)
    return max(abs(share / wanted - 1) for share, wanted in zip(seen, true.values())) * 100


@trial
def sampled() -> list[str]:
    """The program's own functions, by their samples in the untraced build."""
    data = SCRATCH / "perf.data"
    run("perf", "record", "-F", 10000, "-o", data, DUKTAPE.plain(), script(TIMES))
    text = run("perf", "report", "-i", data, "--sort=symbol", "--dsos", DUKTAPE.plain().name)
    return list(dict.fromkeys(re.findall(r"^ +[\d.]+% +\[\.\] (\w+)", text, re.MULTILINE)))


def shared_with_perf(mode: str, *flags: str) -> float:
    ours = list(rows(DUKTAPE.whole(mode, TIMES)[1].path, "--sort=self", *flags))
    return len(set(ours[:10]) & set(sampled()[:10]))


def rows_of(name: str, title: str, mode: str, *flags: str) -> tuple[Row, Row]:
    return (
        Row(
            f"{name}-phases",
            f"Worst error in a phase's share, {title}",
            "%",
            lambda: worst_error(mode, *flags),
            at_most=20 if flags and mode == "adaptive" else None,
            rounds=11,
        ),
        Row(
            f"{name}-perf",
            f"Of perf's ten largest self times, {title}",
            "found",
            lambda: shared_with_perf(mode, *flags),
        ),
    )


WAYS = [
    ("timed", "timed", "timed"),
    ("timed-less", "timed, less probes", "timed", "--less-probes"),
    ("adaptive", "adaptive", "adaptive"),
    ("adaptive-less", "adaptive, less probes", "adaptive", "--less-probes"),
]
ROWS = [row for measure in zip(*(rows_of(*way) for way in WAYS)) for row in measure]
TABLE = Table("truth", "Duktape's profile, against runs with hardly any probes", ROWS, "peers")
