"""Both formats that Perfetto reads, against its trace processor."""

import os
import platform
from pathlib import Path

import pytest
from faults import NO_RSEQ
from harness import BUILD, PROGRAMS, ROOT, dump, record, rectrace, run
from scripts import ODD_NAMES, random_script
from viewers import SPANS, dumped, export, from_rows, query, read_directly, unhex

pytest_plugins = ["commands"]
pytestmark = [pytest.mark.slow, pytest.mark.parametrize("form", ["perfetto", "chrome"])]

DAY = 86400 * 10**9
ARGS = """select hex(name), key, hex(display_value) from slice join args using (arg_set_id)
    where key not like '%iid'"""
COUNTERS = """select hex(name), value from counter
    join counter_track on track_id = counter_track.id order by ts"""
THREADS = "select hex(thread.name), pid from thread join process using (upid) where tid != 0"


def values_of(rows):
    """The rows of ARGS, under the keys that the program gave. Perfetto makes `a.b` into `a_b`."""
    found = {}
    for name, key, value in rows:
        key = key.split(".", 1)[1].replace("rec_", "rec.")
        found.setdefault(unhex(name), {})[key] = unhex(value)
    return found


def test_slices_equal_those_of_dump(cli, form):
    """Threads at once, a second process, a stray exit, unwound spans and open ones."""
    odd = "+a +b ^ +c - ! +left +open x0".split()
    script = cli.scripted(["{one", *random_script(1), "}", *random_script(2), *odd])
    both = f'"$0" "$1" & {BUILD}/examples/compress {ROOT}/librec; wait'
    rectrace("record", "sh", "-c", both, *script)
    expected = dumped()
    assert len(expected) == 7
    assert from_rows(*query(export(form)[0], SPANS)) == expected


def test_ticks_and_a_selection(cli, form):
    cli.record(["{one", *random_script(3), "}", *random_script(4)])
    flags = ["--from", "101", "--to", "650", "--hide", "c", "--depth", "4"]
    assert from_rows(*query(export(form, *flags)[0], SPANS)) == dumped(*flags) != dumped()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets the time by emulating the TSC")
def test_ties_and_single_nanoseconds_nest_a_day_into_the_run(build, form):
    close = "+a w1 - +b w1 - w1 +c w1 - +outer +inner w3 - - +none +nothing - +again - - +last w1 -"
    steps = [f"w{DAY}", "+day", *close.split() * 40, "-"]
    run(build("faults/clocks.c"), 10**9, *steps, env={**NO_RSEQ, "REC_CLOCK": "monotonic"})
    (expected,) = dumped()
    assert [tuple(span) for span in expected[1:9]] == [
        (DAY, 1, 1, "a"),
        (DAY + 1, 1, 1, "b"),
        (DAY + 3, 1, 1, "c"),
        (DAY + 4, 1, 3, "outer"),
        (DAY + 4, 2, 3, "inner"),
        (DAY + 7, 1, 0, "none"),
        (DAY + 7, 2, 0, "nothing"),
        (DAY + 7, 2, 0, "again"),
    ]
    assert from_rows(*query(export(form)[0], SPANS)) == [expected]
    assert read_directly(export("html")[0]) == [expected]


def test_values_logs_counters_tasks_and_flows(build, form):
    record(build("timeline.c"), "marks")
    spans, args, counters, threads, notes, flows = query(
        export(form)[0],
        SPANS,
        ARGS,
        COUNTERS,
        THREADS,
        "select category, name, dur from slice where category is not null",
        """select a.name, b.name from flow join slice a on a.id = slice_out
           join slice b on b.id = slice_in where a.track_id != b.track_id and a.ts < b.ts""",
    )
    assert from_rows(spans) == dumped()
    values = values_of(args)
    given = {"status": "503", "offset": "-7", "ratio": "0.25", "cached": "true", "path": "/index"}
    assert given.items() <= values["request"].items()
    assert values["dispatch"]["error"] == "refused"
    assert values["serve"]["trace_id"] == values["request"]["trace_id"]
    assert values["unfinished"]["rec.flags"] == "open"
    assert values["retry 1 of 3"]["level"] == "warn"
    assert values["alloc"]["size"] == "48" and values["lock wait"]["lock"] == "table"
    assert values["load"]["value"].lower() == "inf"

    lines = (PROGRAMS / "timeline.c").read_text().splitlines()
    job = values["job"]
    file, line = (job.get("rec.source") or f"{job['file_name']}:{job['line_number']}").split(":")
    assert Path(file).name == "timeline.c" and '"job"' in lines[int(line) - 1]

    series = [(unhex(name).removesuffix(" value"), float(value)) for name, value in counters]
    assert series == [("queue", 3), ("queue", -2), ("load", 1.5)]
    assert len({pid for _, pid in threads}) == 2 and "worker" in [unhex(t) for t, _ in threads]
    assert ("task", "suspended", values["fiber"]["rec.suspended_ns"]) in notes
    assert ("frame", "vsync", "0") in notes
    assert sorted(flows) == [("link made", "link")] * 2 + [
        ("traceparent given", "traceparent taken")
    ]


def test_a_gap_is_marked_even_in_a_capped_export(cli, form):
    cli.record(random_script(8, calls=200_000))
    data = bytearray(Path("trace.rtrace").read_bytes())
    data[len(data) // 2] ^= 0xFF
    Path("trace.rtrace").write_bytes(data)
    (gap,) = [event for event in dump("--min", "99999") if event["event"] == "rec.gap"]
    path, said = export(form, "--max-size", "64K")
    sql = "select name, ts, int_value from slice join args using (arg_set_id) where category='loss'"
    assert query(path, sql) == [[("events lost", str(gap["t_ticks"]), str(gap["lost"]))]]
    assert "damaged" in said and path.stat().st_size <= 64 << 10


def test_odd_text_stays_text(build, form):
    names = [os.fsdecode(name) for name in ODD_NAMES]
    each = 'for text; do "$0" text "$text"; done'
    rectrace("record", "sh", "-c", each, build("timeline.c"), *names)
    spans, logs, strings, counters, threads = query(
        export(form)[0],
        SPANS,
        "select hex(name) from slice where category = 'log' order by ts",
        "select hex(string_value) from args where key glob '*.value'",
        COUNTERS,
        THREADS,
    )
    assert from_rows(spans) == dumped()
    texts = [name.decode(errors="replace") for name in ODD_NAMES]
    assert [thread[0].name for thread in from_rows(spans)] == texts
    cut = [text if len(text) <= 1024 else text[:1024] + "...[cut]" for text in texts]
    assert [unhex(name) for (name,) in logs] == cut
    assert sorted(unhex(value) for (value,) in strings) == sorted(cut)
    assert [unhex(name).removesuffix(" value") for name, _ in counters] == texts
    assert sorted(unhex(name) for name, _ in threads) == sorted(text[:63] for text in texts)
