"""slowest --explain names the work that slow calls handed over. Forged traces give exact times."""

from pathlib import Path

import pytest
from forge import EXIT, MARK, block, entry, log, mark, trace, uints
from harness import as_json, lines
from playing import play

NAMES = ["request", "wait", "job", "resize", "store", "loop"]
FIRST_SITE = 3
MARKS = {"make": 32, "link": 33, "unlink": 34, "resume": 35, "suspend": 36}


def thread(number, script):
    """A chunk of steps like `+NAME`, `-` and `make:ID`. A number is the time of those after it."""
    codes, marks, deltas, now, last = [], [], [], 0, 0
    for word in script.split():
        if word.isdigit():
            now = int(word)
            continue
        kind, _, link = word.partition(":")
        if kind in MARKS:
            marks.append(mark(MARKS[kind], values=uints(0, int(link or 0))))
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


def explained(*scripts):
    sites = (entry("Site", id=FIRST_SITE + at, name=name.encode()) for at, name in enumerate(NAMES))
    threads = (thread(number, script) for number, script in enumerate(scripts, 1))
    Path("trace.rtrace").write_bytes(trace(log(*sites), *threads, clock=1))
    return as_json("slowest", "request", "--explain")


def rows(table, *keys):
    return [(" ".join(row["path"]), *(row[f"{key}_ns"] for key in keys)) for row in table]


def pool(resizes):
    """Requests that each wait for one job, whose resize takes this long."""
    caller, worker, at = "", "+loop", 0
    for link, time in enumerate(resizes, 1):
        caller += f" {at} +request make:{link} +wait {at + time + 30} - -"
        worker += f" {at + 10} link:{link} +job +resize {at + time + 10} - +store"
        worker += f" {at + time + 20} - - unlink:{link} +store {at + time + 25} -"
        at += time + 100
    return caller, worker + " -"


# Past 1,024 links, those of calls that have ended are forgotten.
@pytest.mark.parametrize("typical", [4, 1500])
def test_the_work_that_took_longer_is_named_and_the_calls_own_time_stays_whole(typical):
    found = explained(*pool([50] * typical + [5000] + [50] * typical))
    assert rows(found["paths"], "extra") == [("request wait", 4950)]
    assert rows(found["handed_paths"], "extra", "slow", "typical") == [
        ("request job resize", 4950, 5000, 50)
    ]
    shown = lines("slowest", "request", "--explain")
    at = shown.index("Meanwhile, in the work that they handed over:")
    assert shown[at + 3].endswith("request > job > resize")


REQUEST = "100 +request +wait make:1 200 - -"


@pytest.mark.parametrize(
    "scripts, expected",
    [
        pytest.param(
            [REQUEST, "110 link:1 +job 900 - unlink:1"],
            [("request wait job", 90, 0)],
            id="only while the call is open",
        ),
        pytest.param([REQUEST, "300 link:1 +job 900 - unlink:1"], [], id="not after it"),
        pytest.param([REQUEST, "110 link:2 +job 150 - unlink:2"], [], id="not another link's"),
        pytest.param(
            [REQUEST, *["110 link:1 +job 190 - unlink:1"] * 3],
            [("request wait job", 240, 0)],
            id="on several threads at once",
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job make:2 120 - unlink:1", "130 link:2 +store 170 - unlink:2"],
            [("request wait job store", 40, 0), ("request wait job", 10, 0)],
            id="handed on",
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job 120 link:2 +store 170 - unlink:2 175 - unlink:1"],
            [("request wait job", 15, 0)],
            id="not a stranger's job inside it",
        ),
        pytest.param(
            ["100 +request make:1 link:1 +job 150 - unlink:1 -"], [], id="not what it ran itself"
        ),
        pytest.param(
            [REQUEST, "110 link:1 +job 120 suspend 150 resume 160 -"],
            [("request wait job", 50, 30)],
            id="a task",
        ),
    ],
)
def test_what_counts_as_handed_over(scripts, expected):
    assert rows(explained(*scripts)["handed_paths"], "slow", "suspended") == expected


@pytest.mark.sanitized
@pytest.mark.parametrize("clock", ["monotonic", "logical"])
def test_a_recorded_link_is_followed_if_threads_share_a_clock(clock):
    work = "link:L +job 1000( +resize -resize ) -job unlink:L"
    play(f"+request make:L thread( {work} ) -request", REC_CLOCK=clock)
    handed = as_json("slowest", "request", "--explain")["handed_paths"]
    if clock == "logical":
        assert not handed
    else:
        (job,) = as_json("slowest", "job")["instances"]
        assert sum(row["slow_ns"] for row in handed) == job["total_ns"]
