"""--max-size and --around: any trace opens, and the export says what it left out."""

import gzip
import random
import re
import sys
from pathlib import Path

import pytest
from harness import RECTRACE, dump, paths, record, rectrace, run
from reference import blocks
from scripts import COMPILER, random_script, recursion
from viewers import chrome_events, dumped, export, page_data, read_back, read_directly

pytest_plugins = ["commands"]

KIB, MIB = 1 << 10, 1 << 20
LEAST = {"perfetto": 16 * KIB, "chrome": 16 * KIB, "html": 256 * KIB}
READABLE = [pytest.param("perfetto", marks=pytest.mark.slow), "chrome", "html"]
LOGICAL = {"REC_CLOCK": "logical"}


def numbers(pattern, message):
    return [int(word.replace(",", "")) for word in re.search(pattern, message).groups()]


def left_out(message):
    return numbers(r"leaves out ([\d,]+) of ([\d,]+) spans", message)


@pytest.mark.sanitized
@pytest.mark.parametrize("form", READABLE)
def test_the_longest_spans_are_kept_with_their_ancestors(cli, form):
    steps = ["{other", *random_script(1, 8000), "}", *random_script(2, 8000)]
    cli.record(steps, clock="auto")
    path, said = export(form, "--max-size", "256K")
    assert 190 * KIB < path.stat().st_size <= 256 * KIB
    threads, kept_threads = dumped(), read_back(path)
    # A span is at its true depth only if all its ancestors are there.
    kept = {span for thread in kept_threads for span in thread}
    everything = {span for thread in threads for span in thread}
    assert kept < everything
    assert max(s.duration for s in everything - kept) <= 1.02 * min(s.duration for s in kept)
    assert left_out(said) == [16000 - sum(map(len, kept_threads)), 16000]
    assert "--around" in said and "--max-size" in said
    assert b"partial" in path.read_bytes() or form == "html"


def test_spans_of_equal_length_are_kept_evenly(build):
    record(build("timeline.c"), "flood", 100_000, env=LOGICAL)
    (spans,) = read_directly(export("chrome", "--max-size", "200K")[0])
    assert sum(span.name == "batch" for span in spans) == 100
    tenths = [sum(span.start // 10_000 == tenth for span in spans) for tenth in range(10)]
    assert min(tenths) > 0.9 * max(tenths) > 50


@pytest.mark.sanitized
@pytest.mark.parametrize("form", LEAST)
@pytest.mark.parametrize("scene", ["chatter", "threads", "names", "deep"])
def test_no_size_is_exceeded(cli, build, form, scene):
    rng = random.Random(scene)
    if scene == "names":
        cli.record(
            random_script(3, 3000, [f"{i}" + "<\1" * rng.randrange(400) for i in range(900)])
        )
    elif scene == "deep":
        cli.record(recursion(["f", "g"], 50_000)[:-1000])
    else:
        record(build("timeline.c"), scene, 5000 if scene == "chatter" else 3000)
    whole = export(form, "--max-size", "none")[0].stat().st_size
    for size in [LEAST[form], *(rng.randrange(LEAST[form], 300 * KIB) for _ in range(3))]:
        path, said = export(form, "--max-size", size)
        assert min(whole, size) // 3 < path.stat().st_size <= size
        assert whole <= size or "leaves out" in said
        if form != "perfetto":
            assert read_directly(path)


def test_errors_outlast_other_marks_and_spans_keep_their_values(build):
    record(build("timeline.c"), "chatter", 5000, env=LOGICAL)
    path, said = export("chrome", "--max-size", "100K")
    events = chrome_events(path)
    notes = [event["name"] for event in events if event["ph"] in "iC"]
    assert "half way" in notes
    assert numbers(r"([\d,]+) of the logs", said) == [10_001 - len(notes)]
    steps = sum(event["ph"] == "B" and event["name"] == "step" for event in events)
    assert sum("number" in event.get("args", {}) for event in events) == steps > 100


@pytest.mark.parametrize("form", LEAST)
def test_what_fits_is_whole_and_nothing_is_said(cli, form):
    cli.record(random_script(4))
    whole = export(form, "--max-size", "NONE")[0].read_bytes()
    path, said = export(form)
    assert (path.read_bytes(), said) == (whole, "")


def test_around_gives_all_threads_in_three_times_the_span(cli):
    cli.record("+far - s30000 +near - +it {other +inside - } s9000 - +next - s900000", clock="auto")
    enter, leave = [event for event in dump() if event.get("name") == "it"]
    start, length = enter["t_ns"], leave["dt_ns"]
    window = ["--from", f"{max(start - length, 0)}ns", "--to", f"{start + 2 * length}ns"]
    spans = read_directly(export("chrome", "--around", "1:3")[0])
    assert spans == dumped(*window)
    assert {"it", "inside"} <= {span.name for thread in spans for span in thread}


def test_around_with_the_logical_clock_keeps_to_the_thread(cli):
    cli.record("{other " + "+o - " * 100 + "} +all " + "+a - " * 30 + "+it - " + "+b - " * 30 + "-")
    expected = {"all": 1, "all;a": 5, "all;it": 1, "all;b": 5}
    assert paths("--thread", "2", "--from", "52", "--to", "73") == expected
    assert paths("--around", "2:32") == expected


@pytest.mark.parametrize(
    "flags, complaint",
    [
        ("--format chrome --max-size lots", "such as 50M"),
        ("--format chrome --max-size 1K", "at least 16"),
        ("--format html --max-size 100K", "at least 256"),
        ("--format pprof --max-size 1M", "does not apply"),
        ("--format html --around 7", "THREAD:N"),
        ("--format html --around 1:99", "no span 99"),
        ("--format html --around 1:1 --from 2", "only one"),
    ],
)
def test_a_bad_flag_is_named_and_the_old_output_is_kept(cli, flags, complaint):
    cli.record(COMPILER)
    Path("old").write_text("precious")
    assert complaint in rectrace("export", "-o", "old", *flags.split(), status=2).stderr
    assert Path("old").read_text() == "precious"


def measured(*arguments):
    """Runs an export. Returns its messages and its peak memory."""
    # A child's peak starts at its parent's size, so a small process stands between.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = run(sys.executable, "-c", measure, RECTRACE, "export", *arguments, timeout=900)
    return done.stderr, int(done.stdout) * KIB


@pytest.fixture(scope="module")
def billion(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("billion")
    settings = {**LOGICAL, "REC_OUTPUT": folder / "trace.rtrace", "REC_RING_DIR": folder}
    record(build("timeline.c"), "flood", 10**9, env=settings, timeout=900)
    yield settings["REC_OUTPUT"]
    settings["REC_OUTPUT"].unlink()


@pytest.mark.slow
@pytest.mark.parametrize(
    "suffix, limit", [("pftrace", 200 * MIB), ("json", 200 * MIB), ("html", 10**7)]
)
def test_a_timeline_of_a_billion_events(billion, suffix, limit):
    path = Path(f"out.{suffix}")
    said, memory = measured("-o", path, billion)
    assert memory < 200 * MIB and limit // 2 < path.stat().st_size <= limit
    assert left_out(said)[1] == 500_000_000
    if suffix == "html":
        calls = {row[0]: row[3][2] for row in page_data(path)["report"]}
        assert calls == {"batch": 10**6, "item": 499 * 10**6}

    # A window is found without reading what lies before it, so damage there goes unseen.
    data = billion.read_bytes()
    body = [body for kind, _, body in blocks(data) if kind == "Chunk" and body][10]
    Path("damaged.rtrace").write_bytes(data.replace(body, bytes(len(body)), 1))
    said, _ = measured("-o", path, "--around", "1:400000001", "damaged.rtrace")
    assert "leaves out" not in said and "damaged at" not in said
    assert "damaged at" in rectrace("report", "--to", 10**7, "damaged.rtrace").stderr
    names = [span.name for span in read_back(path)[0]]
    assert (names.count("batch"), names.count("item")) == (3, 3 * 499)


@pytest.mark.slow
def test_profiles_of_a_billion_events(billion):
    for name in ("out.folded", "out.pprof"):
        _, memory = measured("-o", name, billion)
        assert memory < 200 * MIB
    assert Path("out.folded").read_text() == "batch 500000000\nbatch;item 499000000\n"
    # The sample of `item` holds 499,000,000 twice, as a varint.
    assert 2 * bytes.fromhex("c0c5f8ed01") in gzip.decompress(Path("out.pprof").read_bytes())
