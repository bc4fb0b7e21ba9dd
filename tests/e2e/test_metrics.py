"""export --metrics: the figures of `report`, over time, and each counted once."""

import json
import random
import re
from pathlib import Path

import pytest
from collectors import Reply, eventually
from flying import Flight
from harness import dump, info, rectrace, report, run
from metrics import (
    CALLS,
    CUMULATIVE,
    DELTA,
    DURATION,
    ERRORS,
    check_histogram,
    export,
    points_in,
    series,
    totals,
    whole_durations,
)
from readers import reader
from test_adaptive import adaptive, estimated
from timed import write_timed

pytest_plugins = ["commands", "collectors", "puppet"]
pytestmark = pytest.mark.sanitized

S = 10**9
NOON = 1_800_000_000 * S  # on a minute
IN_ONE = {"OTEL_METRIC_EXPORT_INTERVAL": 2**31 - 1}
EACH_SECOND = {"OTEL_METRIC_EXPORT_INTERVAL": 1000}
RESUME = "--checkpoint", "sent"

# Prints the points as points_in() gives them, by way of the official classes.
READ_OFFICIALLY = """
import json, sys
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import *
request = ExportMetricsServiceRequest.FromString(open(sys.argv[1], "rb").read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "a field has the wrong number or wire type"
def one(message, group): return getattr(message, message.WhichOneof(group))
def pairs(list): return {pair.key: one(pair.value, "value") for pair in list}
def figures(metric, p):
    if not metric.HasField("exponential_histogram"):
        assert metric.HasField("gauge") or metric.sum.is_monotonic
        return dict(value=one(p, "value"))
    return dict(count=p.count, sum=p.sum, min=p.min, max=p.max, scale=p.scale, zeroes=p.zero_count,
                offset=p.positive.offset, counts=list(p.positive.bucket_counts))
print(json.dumps([
    dict(resource=pairs(process.resource.attributes), metric=metric.name, unit=metric.unit,
         temporality=getattr(one(metric, "data"), "aggregation_temporality", 0),
         start=p.start_time_unix_nano, time=p.time_unix_nano, attributes=pairs(p.attributes),
         **figures(metric, p))
    for process in request.resource_metrics for metric in process.scope_metrics[0].metrics
    for p in one(metric, "data").data_points]))
"""


def in_turn(name, durations):
    steps, now = [], 0
    for duration in durations:
        steps.append(f"+{name} {(now := now + duration)} -")
    return " ".join(steps)


def check_against_report(*flags, **options):
    points, rows = export(*flags, **options), report(*flags).items()
    assert totals(points) == {name: row["calls"] for name, row in rows}
    assert totals(points, ERRORS) == {name: row["errors"] for name, row in rows if row["errors"]}
    counts, sums = totals(points, DURATION, "count"), totals(points, DURATION, "sum")
    for name, row in rows:
        assert counts[name] == row["calls"] - row["partial"]
        assert not counts[name] or abs(sums[name] * S / counts[name] - row["mean_ns"]) < 0.51
    return points


def all_traffic(points, name):
    return [point["attributes"]["librec.all_traffic"] for point in series(points, CALLS, name)]


def timeline(points, name):
    return [(p["start"] - NOON, p["time"] - NOON, p["value"]) for p in series(points, CALLS, name)]


def test_each_duration_is_in_its_exact_bucket():
    def around_edges(*indexes):
        return [int(S * 2 ** (index / 32)) + step for index in indexes for step in (-1, 0, 1)]

    chance = random.Random(1)
    durations = {
        "request": around_edges(*range(-100, 50)),
        "wait": around_edges(*range(-560, -410)),
        "job": [int(2 ** chance.uniform(0, 42)) for _ in range(500)],
        "resize": [*range(30)],
        "store": [*range(30, 900)],
        "loop": [0, 0],
    }
    write_timed(*(in_turn(*pair) for pair in durations.items()))
    points = export(env=IN_ONE)
    for name, lengths in durations.items():
        (point,) = series(points, DURATION, name)
        check_histogram(point, lengths)
        assert (point["unit"], point["temporality"]) == ("s", DELTA)


@pytest.mark.parametrize(
    "flags", ["", "--depth 1", "--focus b", "--hide a", "--thread 2", "--where k=v", "--min 100ns"]
)
def test_figures_are_those_of_report_and_dump(puppet, flags):
    puppet().end(*"+a +b sk=v n300 +b eoh eno - - w t r f - +open n5".split())
    points = check_against_report(*flags.split(), env=IN_ONE)
    expected = whole_durations(*flags.split())
    assert set(totals(points, DURATION, "count")) == set(expected)
    for name, durations in expected.items():
        check_histogram(*series(points, DURATION, name), durations)


def test_a_window_cuts_calls_as_in_report_and_gives_the_times():
    write_timed(f"+loop {in_turn('job', [S] * 9)} -", start_real_ns=NOON)
    points = check_against_report("--from=1.5s", "--to=4.5s")
    assert timeline(points, "job") == [(1.5 * S, 4.5 * S, 4)]
    assert totals(points, DURATION, "count") == {"job": 2}


def test_parts_add_up_to_the_same_bytes(puppet):
    puppet().end("+a", "n400000", "w", "-")
    env = {"OTEL_METRIC_EXPORT_INTERVAL": 1}
    assert export(env={**env, "RECTRACE_JOBS": 5}) == check_against_report(env=env)


def test_intervals_follow_the_wall_clock_and_hold_the_calls_that_end_in_them():
    script = in_turn("job", [0, 10 * S, 1, 59 * S, 130 * S])
    write_timed(script, start_real_ns=NOON - 10 * S)
    end = 189 * S + 1
    assert timeline(export(), "job") == [(-10 * S, 0, 2), (0, 60 * S, 2), (180 * S, end, 1)]
    points = export(env={"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "Cumulative"})
    assert timeline(points, "job") == [(-10 * S, 0, 2), (-10 * S, 60 * S, 4), (-10 * S, end, 5)]
    assert {point["temporality"] for point in points} == {CUMULATIVE}
    check_histogram(series(points, DURATION, "job")[-1], whole_durations()["job"])


def test_a_counter_is_a_gauge_of_its_last_value_in_each_interval():
    write_timed(f"1 count:1 9 count:4 {2 * S} count:-0.5", "5 count:3", start_real_ns=NOON)
    found = [(p["metric"], p["time"] - NOON, p["value"]) for p in export(env=EACH_SECOND)]
    assert found == [("level", 9, 4), ("level", 2 * S, -0.5)]


def test_an_odd_counter_gets_a_valid_name_and_keeps_its_own(scene):
    scene("values", clock="auto")
    (gauge,) = [point for point in export() if not point["metric"].startswith("librec.")]
    assert re.fullmatch(r"[a-z][\w./-]*", gauge["metric"], re.ASCII)
    assert gauge["attributes"] == {"librec.counter": 'a "b"\n\033[31m\ufffd'}
    assert gauge["value"] == 7 and isinstance(gauge["value"], int)


def test_each_process_is_a_resource_of_its_own(puppet):
    puppet().end("+a", "f", "-")
    points = export(env={"OTEL_SERVICE_NAME": "shop"})
    parent, child = (series(points, CALLS, name)[0]["resource"] for name in ("a", "child"))
    assert parent["service.name"] == child["service.name"] == "shop"
    assert parent["service.instance.id"] != child["service.instance.id"]
    assert totals(points) == {"a": 1, "child": 1}


def test_estimates_are_marked():
    adaptive("one_thread")
    points = check_against_report()
    marked = [point for point in points if "librec.inferred" in point["attributes"]]
    assert set(totals(marked, DURATION, "count")) == estimated() != set()
    assert {point["metric"] for point in marked} == {DURATION}


def test_part_of_the_traffic_is_marked(puppet):
    puppet().end("n20")
    assert all(all_traffic(export(), "tick"))
    assert not any(all_traffic(export("--min=1ns"), "tick"))
    puppet(REC_SAMPLE="2").end("n200")
    assert set(all_traffic(check_against_report(), "tick")) == {False}


@pytest.mark.parametrize("bound", [{"KEEP": "64K"}, {"ROTATE": "64K,2"}], ids=["flight", "rotated"])
def test_what_a_recorder_has_kept_whole_is_all_traffic(build, bound):
    with Flight(build("flight.c"), **bound) as flight:
        served = flight.do("work 20000")
        flight.finish()
    points = check_against_report(env=IN_ONE)
    assert 0 < totals(points)["request"] < served
    point = series(points, CALLS, "request")[-1]
    assert point["attributes"]["librec.all_traffic"]
    gone_until = min(event["t_ns"] for event in dump("--thread=1") if "flags" not in event)
    assert info()["duration_ns"] - gone_until <= point["time"] - point["start"]
    assert point["time"] - point["start"] < info()["duration_ns"]
    Path("sent").write_text(f"rectrace checkpoint\n{point['resource']['service.instance.id']} 1\n")
    assert "export more often" in rectrace("export", "--metrics", "-o", "a.otlp", *RESUME).stderr


@pytest.mark.parametrize("settings", [{}, {"REC_KEEP": "1M"}], ids=["file", "flight"])
def test_exports_with_a_checkpoint_count_each_call_once_and_whole(puppet, settings):
    program, points = puppet(**settings), []
    program.do("+long", "n100", "eoh")

    def has_all_ticks():
        points.extend(export(*RESUME))
        return totals(points)["tick"] == 100

    eventually(has_all_ticks)
    assert "long" not in totals(points)
    program.end("n50", "-", "+open", "k")
    points += export(*RESUME)
    assert totals(points) == {"tick": 150, "long": 1, "open": 1}
    assert totals(points, ERRORS) == {"long": 1}
    check_histogram(*series(points, DURATION, "long"), whole_durations()["long"])
    ticks = series(points, CALLS, "tick")
    assert all(one["time"] <= then["start"] for one, then in zip(ticks, ticks[1:]))
    rectrace("recover", "trace.rtrace")
    assert export(*RESUME) == []
    puppet(**settings).end("n7")
    assert totals(export(*RESUME)) == {"tick": 7}


def test_a_rotated_file_does_not_end_its_process_and_a_missing_one_is_marked(build):
    with Flight(build("flight.c"), ROTATE="64K,1000") as flight:
        served = flight.do("work 20000")
        flight.finish()
    first, second, *_ = sorted(Path().glob("trace?*.rtrace"))
    points = export(*RESUME, first) + export(*RESUME)
    assert totals(points)["request"] == totals(points, DURATION, "count")["request"] == served
    assert all(all_traffic(export(), "request"))
    second.unlink()
    assert not any(all_traffic(export(), "request"))


def test_min_judges_the_whole_of_a_call_that_crosses_a_checkpoint():
    write_timed(in_turn("job", [5 * S, S, 5 * S]))
    Path("sent").write_text(f"rectrace checkpoint\n1 {10 * S}\n")
    check_histogram(*series(export(*RESUME, "--min=2s"), DURATION, "job"), [5 * S])


def send(mock, *flags, **options):
    return rectrace(
        "export", "--format=otlp", "--metrics", "--endpoint", mock.url, *flags, **options
    )


@pytest.mark.parametrize("failure", [Reply(401), Reply(500), Reply(408)])
def test_after_an_outage_the_next_export_sends_the_rest(mock, failure):
    write_timed(in_turn("job", [S] * 1200))
    mock.replies.extend([Reply(200), failure])
    message = send(mock, *RESUME, env=EACH_SECOND, status=2).stderr
    assert "1,376 of 2,400 points did not reach" in message
    assert "sent 1,376 points" in send(mock, *RESUME, env=EACH_SECOND).stderr
    del mock.requests[1]
    assert points_in(b"".join(each.body for each in mock.requests)) == export(env=EACH_SECOND)
    assert {each.path for each in mock.requests} == {"/v1/metrics"}


def test_bad_data_is_not_sent_again(mock):
    write_timed(in_turn("job", [S] * 1200))
    mock.replies.append(Reply(400))
    assert "has moved past them" in send(mock, *RESUME, env=EACH_SECOND, status=2).stderr
    assert "sent 0 points" in send(mock, *RESUME, env=EACH_SECOND).stderr


def test_an_export_with_a_checkpoint_overwrites_nothing():
    write_timed(in_turn("job", [5]))
    command = "export", "--format=otlp", "--metrics", *RESUME, "-o"
    Path("link").symlink_to("sent")
    for same in "./sent", "link":
        assert "both name" in rectrace(*command, same, status=2).stderr
    assert "binary protobuf" in rectrace(*command, "a.json").stderr
    before = Path("a.json").read_bytes(), Path("sent").read_bytes()
    assert "is not empty" in rectrace(*command, "a.json", status=2).stderr
    assert points_in(before[0])
    assert before == (Path("a.json").read_bytes(), Path("sent").read_bytes())


def test_the_variables_are_those_of_metrics(mock):
    write_timed(in_turn("job", [5]))
    given = {"ENDPOINT": mock.url + "/base", "TRACES_ENDPOINT": mock.url + "/spans"}
    given |= {"METRICS_HEADERS": "key=ours", "TRACES_HEADERS": "key=theirs"}
    for more in {}, {"METRICS_ENDPOINT": mock.url + "/exact"}:
        env = {"OTEL_EXPORTER_OTLP_" + name: value for name, value in (given | more).items()}
        rectrace("export", "--format=otlp", "--metrics", env=env)
    found = [(each.path, each.headers["key"]) for each in mock.requests]
    assert found == [("/base/v1/metrics", "ours"), ("/exact", "ours")]


def test_a_busy_collector_is_tried_again_and_rejected_points_are_counted(mock):
    write_timed(in_turn("job", [5]))
    one_rejected = Reply(200, {"Content-Type": "application/x-protobuf"}, bytes([10, 2, 8, 1]))
    mock.replies.extend([Reply(503), one_rejected])
    assert "1 of 2 points did not reach" in send(mock, status=2).stderr
    assert len(mock.requests) == 2


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("-o a.zipkin --metrics", "only to the format otlp"),
        ("-o a.html --metrics", "does not apply"),
        ("-o a.otlp --checkpoint sent", "only to --metrics"),
        ("-o a.otlp --metrics --follow", "--checkpoint"),
        ("-o a.otlp --metrics --checkpoint sent --from 1ns", "no --from"),
        ("-o a.otlp --metrics --checkpoint trace.rtrace", "is not a checkpoint"),
        ("-o a.otlp --metrics --checkpoint no/such", "no/such"),
    ],
)
def test_bad_flags_are_named(flags, cause):
    write_timed(in_turn("job", [5]))
    assert cause in rectrace("export", *flags.split(), status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["trace.rtrace"]


def test_the_logical_clock_is_refused(scene):
    scene("series")
    assert "logical clock" in rectrace("export", "--metrics", "-o", "a.otlp", status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["values", "series"])
def test_the_official_classes_read_the_same(scene, name):
    python = reader("opentelemetry-proto") / "bin" / "python"
    scene(name, clock="auto")
    points = export(env=IN_ONE)
    assert json.loads(run(python, "-c", READ_OFFICIALLY, "metrics.otlp").stdout) == points
