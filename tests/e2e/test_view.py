"""The server of `rectrace view`: its answers, its index, and what it refuses."""

import collections
import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import ROOT, as_json, dump, record, rectrace, report
from scripts import random_script
from timed import write_timed
from viewers import dumped

pytest_plugins = ["commands", "viewing"]

GOLDEN = sorted((ROOT / "tests" / "golden").rglob("*.rtrace"))
Cell = collections.namedtuple("Cell", "row site id start extent count offset length flags color")


def cells(answer, kind="calls"):
    flat = answer[kind][1:]
    return [Cell(*flat[at : at + 10]) for at in range(0, len(flat), 10)]


def window(server, start, end, pixels, lane="0.1", **more):
    return server.ask("window", from_=start, to=end, pixels=pixels, lanes=f"{lane}:0:99", **more)[0]


def calls_in(server, lane="0.1"):
    end = server.indexed()["to"]
    return sum(cell.count for cell in cells(window(server, 0, end, 4, lane)))


def matches(server, order, **details):
    found, after = [], {"start": 2**52 if order == "previous" else 0}
    while after := server.ask("find", order=order, **details, **after):
        found.append(f"{after['thread'][2:]}:{after['id']}")
    return found


@pytest.mark.slow
@pytest.mark.sanitized
def test_each_cell_has_the_count_and_the_longest_of_its_calls_at_any_zoom(cli, view):
    # The sleeps end chunks, and make the density uneven.
    pieces = [[*random_script(seed, 45_000), "s20000"] for seed in range(4)]
    cli.record(["+all", *sum(pieces, []), "-"], "--full", "wait", clock="auto")
    (calls,), server, chance = dumped(), view(), random.Random(1)
    end = server.indexed()["to"]
    for pixels, share in [(1, 1), (4, 1), (16, 1), (16, 0.5), (999, 0.1)]:
        start = chance.randrange(int(end * (1 - share)) + 1)
        length = int(end * share)
        grain = 1 << (-(-length // pixels) - 1).bit_length()
        expected, drawn = collections.defaultdict(list), collections.defaultdict(list)
        for call in calls:
            expected[call.depth, call.start // grain].append(call.duration)
        answer = window(server, start, start + length, pixels, fine=1)
        for cell in cells(answer):
            drawn[cell.row, cell.start // grain].append(cell)
        inside = range(-(-start // grain), (start + length) // grain + (share == 1))
        assert not answer["coarse"] and (0, calls[0].start // grain) in drawn
        assert {
            key: (sum(cell.count for cell in some), max(cell.length for cell in some))
            for key, some in drawn.items()
            if key[1] in inside
        } == {key: (len(some), max(some)) for key, some in expected.items() if key[1] in inside}


def test_the_index_is_kept_privately_and_rebuilt_when_stale_or_damaged(build, view):
    def kept_after(calls):
        server = view()
        assert calls_in(server) == calls
        while not (files := list(Path("cache/librec/indexes").glob("?" * 64))) or unchanged(files):
            time.sleep(0.01)
        server.stop()
        return max(files, key=lambda file: file.stat().st_mtime_ns)

    def unchanged(files):
        return all(file.read_bytes() in known for file in files)

    known = []
    record(build("timeline.c"), "flood", 1_500_000)
    index = kept_after(750_000)
    whole, inode = index.read_bytes(), index.stat().st_ino
    assert index.stat().st_mode & 0o77 == index.parent.stat().st_mode & 0o77 == 0
    server = view()
    assert server.ask("run")["indexed"] == 100 and calls_in(server) == 750_000
    server.stop()
    assert index.stat().st_ino == inode
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"\xff\x00\xff" + whole[middle + 3 :]):
        index.write_bytes(damaged)
        known = [damaged]
        assert kept_after(750_000).read_bytes() == whole
    known = [whole]
    record(build("timeline.c"), "flood", 1_200_000)
    assert kept_after(600_000) != index


@pytest.mark.sanitized
def test_searches_give_every_match_in_order_and_each_row_leads_to_its_calls(cli, view):
    script = [*random_script(1, 60), "{other", *random_script(2, 60), "}", *random_script(3, 60)]
    cli.record(script, clock="auto")
    server = view()
    enters = [event for event in dump() if event["event"] == "span.enter" and event["name"] == "c"]
    enters.sort(key=lambda event: (event["t_ns"], event["thread"], event["id"]))
    ids = [f"{event['thread']}:{event['id']}" for event in enters]
    assert len(ids) > 3
    assert (
        matches(server, "next", search="C") == ids == matches(server, "previous", search="c")[::-1]
    )
    assert server.ask("find", order="next", search=ids[2])["id"] == enters[2]["id"]
    for name, _, _, measures, bins in server.ask("summary")["report"]:
        assert measures[-1] == report()[name]["max_ns"]
        found = server.ask("find", order="longest", name=name)
        _, start, end, *_ = server.ask("call", thread=found["thread"], id=found["id"])["frames"][0]
        assert end - start == measures[-1]
        assert [len(matches(server, "next", name=name, bin=at)) for at in bins[::2]] == bins[1::2]


def test_a_search_takes_a_name_as_a_terminal_shortens_it(cli, view):
    cli.record("+tokenize - +nizetoken -")
    assert matches(view(), "next", search="tok...ize #3fa") == ["1:1"]


def test_a_value_is_found_in_any_chunk(build, view):
    record(build("timeline.c"), "chatter", 60_000)
    server = view()
    server.indexed()
    assert matches(server, "next", search="number=5999") == [
        f"1:{number + 2}" for number in (5999, *range(59_990, 60_000))
    ]
    assert server.ask("values", thread="0.1", id=50_002)["values"][1:3] == ["number", "50000"]
    # A counter keeps its value between steps. With a coarse clock the next step may coincide.
    _, _, end, *_ = server.ask("call", thread="0.1", id=50_002)["frames"][0]
    answer = window(server, end, end, 1)
    assert max(cell[-1] for cell in answer["earlier"][1:] + answer["counters"][1:]) in (
        50_000,
        50_001,
    )


@pytest.mark.sanitized
def test_a_call_is_explained_as_slowest_does_it(view):
    usual = " ".join(f"{at}000 +request +store {at}100 - {at}200 -" for at in range(1, 9))
    write_timed(f"{usual} 10000 +request +resize 90000 - 90200 -")
    answer = view().ask("explain", thread="0.1", id=17)
    printed = as_json("slowest", "request", "--explain", "--limit", 1)
    assert answer["verdicts"][1:] == [printed["verdict"]]
    assert answer["typicalCalls"] == printed["typical_calls"] == 8
    assert [(extra, path) for extra, _, path, _ in answer["causes"]] == [
        (cause["extra_ns"], " > ".join(cause["path"])) for cause in printed["paths"]
    ]


@pytest.mark.parametrize("settings", [{}, {"REC_KEEP": "1M"}])
def test_a_running_program_and_then_its_rings_are_read(cli, view, settings):
    env = {**os.environ, "REC_OUTPUT": "trace.rtrace", **settings}
    program = subprocess.Popen(cli.scripted("+a - +b +c - p"), env=env, stdout=subprocess.PIPE)
    try:
        assert program.stdout.readline()
        server = view()
        assert server.indexed()["live"] and calls_in(server) == 3
    finally:
        program.send_signal(signal.SIGKILL)
        program.communicate()
    while (run := server.ask("run"))["live"]:
        time.sleep(0.05)
    assert "read from its rings" in str(run["warnings"]) and calls_in(server) == 3


@pytest.mark.sanitized
def test_what_is_refused(cli, view):
    cli.record("+secret -")
    server = view()
    home, sound = server.home, "window?from=0&to=9&pixels=9&lanes=0.1:0:9"

    def status(path, **options):
        reply = server.request(path, **options)
        assert reply.status == 200 or "secret" not in reply.text
        return reply.status

    for host in ("localhost:1234", "127.0.0.1", "[::1]:80"):
        assert status(home + sound, Host=host) == 200
    for host in ("example.com", f"localhost.example.com:{server.port}", "127.0.0.1.x", ""):
        assert status(home, Host=host) == 403
    for path in ("/", "/run", home[:-2] + "/", f"/{'0' * 32}/", home[:-1] + "0/run"):
        assert status(path) == 403
    for path in ("trace.rtrace", "../trace.rtrace", "%2e%2e/script", "run/"):
        assert status(home + path) == 404
    assert status(home + "run", method="POST") == 405
    assert status(home + "find?search=" + "x" * 40_000) in (414, 431)
    changes = [("from=0", ""), ("from=0", "from=10"), ("from=0", "from=-1"), ("from=0", "from")]
    changes += [("to=9", "to=9e9"), ("to=9", f"to={2**64}"), ("to=9", "to=9&to=9")]
    changes += [("to=9", "to=9%00"), ("to=9", "to=9&other=1"), ("to=9", "to=9&search=%ff")]
    changes += [("pixels=9", "pixels=0"), ("pixels=9", "pixels=99999"), ("0.1:0:9", "")]
    changes += [("0.1", "0.2"), ("0.1", "1.1"), (":0:9", ":9:0"), (":0:9", ":0:99999")]
    changes += [(":0:9", ""), (":0:9", ":0:9,"), (":0:9", ":0:0" + ",0.1:0:0" * 256)]
    others = ["call?thread=0.1&id=2", "values?thread=0.1&id=0", "explain?id=1", "marks?from=0"]
    others += ["find?order=next", "find?order=up&name=a", "link?order=next&start=0&flow=z"]
    for query in [sound.replace(*change) for change in changes] + others + ["summary?from=9"]:
        assert status(home + query) == 400, query
    assert status(home + sound) == 200


def test_it_listens_on_loopback_only_and_says_why_it_cannot(cli, view):
    cli.record("+a -")
    first, second = view(), view("--port", "0")
    assert first.home != second.home
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[3] == "0A" and row[1][9:] == f"{first.port:04X}"]
    assert listening == [f"0100007F:{first.port:04X}"]
    assert "choose another --port" in rectrace("view", "--port", first.port, status=2).stderr
    assert "--port: expected a number" in rectrace("view", "--port", 65536, status=2).stderr
    assert "absent.rtrace" in rectrace("view", "absent.rtrace", status=2).stderr


def test_the_browser_gets_an_address_that_works_once(cli, view, monkeypatch):
    cli.record("+a -")
    Path("browser").write_text('#!/bin/sh\necho "$1" >part && mv part opened\n')
    os.chmod("browser", 0o700)
    monkeypatch.setenv("BROWSER", "./browser")
    server = view(opens=True)
    while not Path("opened").exists():
        time.sleep(0.01)
    path = Path("opened").read_text().strip().removeprefix(f"http://127.0.0.1:{server.port}")
    assert server.home not in path
    assert server.request(path).getheader("Location") == server.home
    assert server.request(path).status == 403


@pytest.mark.sanitized
@pytest.mark.parametrize("trace", GOLDEN, ids=lambda path: path.stem)
def test_every_golden_trace_is_shown_as_dump_reads_it(view, trace):
    done = rectrace("dump", "--json", trace, status=None)
    if done.returncode:
        assert rectrace("view", "--no-open", trace, status=2).stderr == done.stderr
        return
    server, calls = view(trace), 0
    run = server.indexed()
    for key, *_, depth, _, _ in run["lanes"]:
        for row in range(0, depth + 1, 4096):
            lanes = f"{key}:{row}:{row + 4096}"
            (answer,) = server.ask("window", from_=0, to=run["to"], pixels=9, lanes=lanes)
            calls += sum(cell.count for cell in cells(answer))
        assert bool(server.ask("marks", thread=key, from_=0, to=run["to"])) == any(answer["marks"])
        for cell in [cell for cell in cells(answer) if cell.id][-2:]:
            frames = server.ask("call", thread=key, id=cell.id)["frames"]
            assert frames[0][2:4] == [cell.start + cell.offset + cell.length, cell.row]
            assert "rec.self" in server.ask("values", thread=key, id=cell.id)["values"]
            assert server.ask("explain", thread=key, id=cell.id)
    assert calls == done.stdout.count('"event":"span.enter"')
