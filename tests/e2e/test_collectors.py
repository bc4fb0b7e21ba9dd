"""What the OTLP and Zipkin exports hold: ids, parents, values and times."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from collectors import Reply, by_name, eventually, official_otlp, paths_of, private_network, zipkin
from faults import unsanitized
from harness import RECTRACE, dump, paths, rectrace, run
from readers import need, reader
from scripts import COMPILER, ODD_NAMES, ODD_SCRIPT, random_script, recursion

pytest_plugins = ["commands", "collectors", "puppet"]
pytestmark = pytest.mark.sanitized

BOTH = ["client.rtrace", "server.rtrace"]
JOINED = {"click": 1, "click;prepare": 1, "click;call": 1, "click;call;sign": 1}
JOINED |= {"click;call;serve": 1, "click;call;serve;query": 1, "click;call;serve;query;job": 1}
UNJOINED = {"main": 1, "idle": 1}
DAY = 86400 * 10**9


@pytest.fixture
def client_and_server(puppet):
    """The client asks for its header only after some of the trace's spans have ended."""
    client, server = map(puppet, BOTH)
    header = client.do("+click", "+prepare", "-", "+call", "+sign", "-", ">")
    server.end("+main", "<" + header, "+query", "w", "-", "-", "-")
    client.end("-", "-")
    return header.split("-")[1:3]


def otlp_spans(resources):
    return [span for each in resources for scope in each["scopeSpans"] for span in scope["spans"]]


def values(holder):
    return {pair["key"]: pair["value"] for pair in holder["attributes"]}


def as_hex(text):
    return base64.b64decode(text).hex()


def ids(spans):
    return sorted((span["traceId"], span["id"], span.get("parentId", "")) for span in spans)


def readable(name):
    return re.sub(
        "\ufffd+", "\ufffd", name if isinstance(name, str) else name.decode(errors="replace")
    )


@pytest.mark.parametrize("flags", [(), ("--hide", "a"), ("--focus", "b", "--depth", "2")])
def test_the_spans_make_the_recorded_tree(cli, flags):
    cli.record([*random_script(1), "{other", *random_script(2), "}"], clock="auto")
    assert paths_of(zipkin(*flags)) == paths(*flags)


def test_ids_are_the_same_on_every_export_and_differ_between_runs(cli):
    cli.record(COMPILER, "-o", "first.rtrace")
    cli.record(COMPILER, "-o", "second.rtrace")
    first, second = zipkin("first.rtrace"), zipkin("second.rtrace")
    assert zipkin("first.rtrace") == first
    assert ids(zipkin("first.rtrace", "second.rtrace")) == ids(first + second)
    assert set(ids(zipkin("first.rtrace", "--from", "7"))) < set(ids(first))
    assert set(ids(zipkin("first.rtrace", "--around", "1:4"))) <= set(ids(first))
    assert len({span["id"] for span in first + second}) == 12
    assert len({span["traceId"] for span in first + second}) == 2


def test_a_traceparent_joins_processes_that_are_exported_apart(client_and_server):
    spans = zipkin(BOTH[0]) + zipkin(BOTH[1])
    assert paths_of(spans) == JOINED | UNJOINED
    call, serve = by_name(spans)["call"], by_name(spans)["serve"]
    assert [call["traceId"], call["id"]] == client_and_server
    assert (call["kind"], serve["kind"]) == ("CLIENT", "SERVER")


def test_calls_within_a_remote_span_share_its_trace(puppet):
    program = puppet()
    program.do("+main", "<")
    headers = [program.do("+call", ">", ">") for _ in range(2)]
    program.end("-", "-", "-", "-")
    spans = zipkin()
    assert paths_of(spans) == {"main": 1, "serve": 1, "serve;call": 1, "serve;call;call": 1}
    sent = [f"00-{span['traceId']}-{span['id']}-01" for span in spans if span["name"] == "call"]
    assert sorted(sent) == sorted(headers)


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_a_task_belongs_to_the_span_that_began_it(puppet, clock):
    puppet(REC_CLOCK=clock).end("+accept", "t", "-", "+loop", "r", "-")
    assert paths_of(zipkin()) == {"accept": 1, "accept;task": 1, "accept;task;step": 1, "loop": 1}
    orphans = rectrace("export", "--format", "zipkin", "--thread", "2")
    assert "made the link is not among those read for 1 span" in orphans.stderr


def test_a_traceparent_that_comes_too_late_gets_a_stand_in(puppet, mock, cli):
    program = puppet()
    program.do("<", "+early", "-")
    env = {**os.environ, "OTEL_BSP_SCHEDULE_DELAY": "0"}
    follower = cli.start("export", "--format", "zipkin", "-f", "--endpoint", mock.url, env=env)
    eventually(lambda: mock.requests)
    header = program.do(">")
    program.end("<" + header, "-", "-")
    follower.communicate(timeout=60)
    spans = [span for request in mock.requests for span in json.loads(request.body)]
    assert paths_of(spans) == {
        "serve": 1,
        "serve;early": 1,
        "serve;serve": 1,
        "serve;serve;serve": 1,
    }
    (stand_in,) = [span for span in spans if span["id"] in header]
    assert stand_in["tags"]["librec.inferred"] == "stand-in"


@pytest.mark.parametrize("failures", [0, pytest.param(5, marks=pytest.mark.slow)])
def test_following_ships_as_the_program_runs_and_outlasts_an_outage(puppet, mock, cli, failures):
    mock.replies += [Reply(503)] * failures
    program = puppet()
    program.do("+main", "n600", "w")
    env = {**os.environ, "OTEL_BSP_SCHEDULE_DELAY": "200"}
    follower = cli.start("export", "--format", "zipkin", "-f", "--endpoint", mock.url, env=env)
    eventually(lambda: any(b'"idle"' in request.body for request in mock.requests[failures:]))
    descriptors = Path(f"/proc/{program.process.pid}/task").glob("*/fd/*")
    assert not [each for each in descriptors if each.name > "2" and each.is_socket()]
    program.end("+last", "k")
    assert "sent 604 spans" in follower.communicate(timeout=60)[1]
    spans = [span for request in mock.requests[failures:] for span in json.loads(request.body)]
    assert ids(spans) == ids(zipkin())
    assert spans[-1]["tags"]["librec.inferred"] == "open"


def test_an_interrupted_follower_leaves_a_whole_file(puppet, cli):
    puppet().do("+main", "+quick", "-", "+slow", "n30000", "-")
    follower = cli.start("export", "-o", "a.zipkin", "-f", "--min", "20us", "--hide", "tick,quick")
    eventually(lambda: Path("a.zipkin").exists() and b"slow" in Path("a.zipkin").read_bytes())
    follower.send_signal(signal.SIGTERM)
    assert "left out 1 span that had not ended" in follower.communicate(timeout=60)[1]
    assert [span["name"] for span in json.loads(Path("a.zipkin").read_text())] == ["slow"]


def test_zipkin_has_values_as_tags_and_logs_as_annotations(puppet):
    before = time.time()
    puppet().end("loutside", "+a", "v", "sthread.name=mine", "lhi", "lhi", "lmore", "eoops", "-")
    env = {
        "OTEL_RESOURCE_ATTRIBUTES": "zone=a%2Cb,service.name=shop",
        "OTEL_SPAN_EVENT_COUNT_LIMIT": 2,
    }
    (span,) = zipkin(env=env)
    wanted = {"int": "-7", "huge": str(2**64 - 1), "real": "0.25", "flag": "true", "zone": "a,b"}
    wanted |= {"error": "oops", "thread.name": "mine", "otel.dropped_events_count": "1"}
    assert span["tags"].items() >= wanted.items()
    assert span["localEndpoint"] == {"serviceName": "shop"}
    assert [note["value"][:7] for note in span["annotations"]] == ["said hi"] * 2
    assert before - 1 < span["timestamp"] / 1e6 < time.time() + 1
    assert "1 log line outside" in rectrace("export", "--format", "zipkin").stderr


def test_odd_names_stay_text_in_zipkin(cli):
    cli.record(ODD_SCRIPT)
    names = [readable(span["name"]) for span in zipkin()]
    assert names == [*map(readable, ODD_NAMES), "outer"]


def test_a_deep_recursion_keeps_its_chain(cli):
    cli.record(recursion("a", 70000))
    spans = zipkin()
    assert [span["parentId"] for span in spans[:-1]] == [span["id"] for span in spans[1:]]
    assert len({span["traceId"] for span in spans}) == 1


@pytest.fixture
def tight_spans(build):
    """A day into the run: siblings 1 ns apart, and children that share their parent's ends."""
    steps = f"w{DAY} +parent +twin +first w1 - w1 +second w997 - +third w1001 - +empty - - -"
    run(build("faults/clocks.c"), 10**9, *steps.split(), env={"REC_CLOCK": "monotonic"})


@unsanitized
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the simulated clock is a TSC")
class TestNesting:
    def test_in_zipkin_no_child_leaves_its_parent(self, tight_spans):
        spans = {span["id"]: span for span in zipkin()}
        assert paths_of(list(spans.values())) == paths()
        for span in spans.values():
            parent = spans[span.get("parentId", span["id"])]
            assert 1 <= span["duration"] and parent["timestamp"] <= span["timestamp"]
            assert span["timestamp"] + span["duration"] <= parent["timestamp"] + parent["duration"]

    @pytest.mark.slow
    def test_in_otlp_times_are_exact(self, tight_spans):
        spans = by_name(otlp_spans(official_otlp()))
        events = [event for event in dump() if event["event"].startswith("span.")]
        keys = {"span.enter": "startTimeUnixNano", "span.exit": "endTimeUnixNano"}
        shifts = {int(spans[each["name"]][keys[each["event"]]]) - each["t_ns"] for each in events}
        assert len(events) == 12 and len(shifts) == 1


@pytest.mark.slow
def test_the_official_classes_read_the_same_spans(client_and_server):
    resources = official_otlp(*BOTH, env={"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 4})
    spans = by_name(otlp_spans(resources))
    assert ids(zipkin(*BOTH)) == sorted(
        tuple(as_hex(span.get(key, "")) for key in ("traceId", "spanId", "parentSpanId"))
        for span in spans.values()
    )
    assert len({values(each["resource"])["process.pid"]["intValue"] for each in resources}) == 2
    assert (spans["serve"]["kind"], spans["serve"]["flags"]) == ("SPAN_KIND_SERVER", 0x301)
    assert (spans["call"]["kind"], spans["call"]["flags"]) == ("SPAN_KIND_CLIENT", 0x101)
    assert [link["spanId"] for link in spans["serve"]["links"]] == [spans["main"]["spanId"]]
    assert values(spans["job"])["code.file.path"]["stringValue"].endswith("puppet.c")
    assert values(spans["job"])["thread.name"] == {"stringValue": "worker"}


@pytest.mark.slow
@pytest.mark.parametrize("taken, kept", [("01", 1), ("02", 3), ("03", 3), ("fd", 1)])
def test_the_random_flag_stays_with_its_trace(puppet, taken, kept):
    server = puppet()
    given = server.do("+main", f"<00-{'1' * 32}-{'2' * 16}-{taken}", "w", "+call", ">")
    assert given.endswith(f"-0{kept}")
    server.end(">", "-", ">", "-", "-")
    flags = {span["name"]: span["flags"] & 255 for span in otlp_spans(official_otlp())}
    assert flags == {"main": 1, "idle": 1, "serve": kept, "job": kept, "call": kept}


@pytest.mark.slow
def test_the_official_classes_read_values_and_odd_text(puppet):
    odd = [step for text in ODD_NAMES for step in (b"+" + text, b"e" + text, b"l" + text, "-")]
    puppet().end("+", "v", b"s\xff=\xfe", b"s\xfe=later", *odd, "-")
    (resource,) = official_otlp(env={"OTEL_SERVICE_NAME": "shop"})
    *spans, outer = otlp_spans([resource])
    assert values(resource["resource"])["service.name"] == {"stringValue": "shop"}
    for span, text in zip(spans, map(readable, ODD_NAMES), strict=True):
        assert readable(span["name"]) == text and span["status"]["code"] == "STATUS_CODE_ERROR"
        assert readable(span["status"]["message"])[:1024] == text[:1024]
        assert readable(span["events"][0]["name"]).startswith("said " + text[:1024])
    assert outer["name"] == "(unnamed)" and len(values(outer)) == len(outer["attributes"])
    assert list(values(outer).items())[:5] == [
        ("int", {"intValue": "-7"}),
        ("huge", {"stringValue": str(2**64 - 1)}),
        ("real", {"doubleValue": 0.25}),
        ("flag", {"boolValue": True}),
        ("\ufffd", {"stringValue": "later"}),
    ]


def send_once_it_listens(inside, format, url, *traces, **options):
    eventually(lambda: run(*inside, "curl", "-s", url, status=None).returncode == 0)
    run(*inside, RECTRACE, "export", "--format", format, "--endpoint", url, *traces, **options)


@pytest.mark.slow
def test_the_collectors_receiver_accepts_otlp(client_and_server, cli, direct, tmp_path):
    tmux = [need(shutil.which("tmux"), "tmux"), "-S", "tmux", "-f", "/dev/null"]
    viewer = [reader("otel-tui") / "bin" / "otel-tui", "--host", "127.0.0.1"]
    cli.record(ODD_SCRIPT, clock="auto")
    with private_network() as inside:
        window = ["new-session", "-d", "-x", "200", "-y", "50"]
        run(*inside, *tmux, *window, *viewer, "--disable-internal-metrics", env={"HOME": tmp_path})
        try:
            for trace in *BOTH, "trace.rtrace":
                env = {"OTEL_SERVICE_NAME": trace, "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}
                send_once_it_listens(inside, "otlp", "http://127.0.0.1:4318", trace, env=env)
            rows = [
                r"client\.rtrace .* click",
                r"server\.rtrace .* main",
                r"trace\.rtrace .* outer",
            ]
            for row in rows:
                eventually(lambda: re.search(row, run(*tmux, "capture-pane", "-p").stdout))
            env = {"OTEL_SERVICE_NAME": "fleet"}
            send_once_it_listens(inside, "otlp", "http://127.0.0.1:4318", "--metrics", env=env)
            run(*tmux, "send-keys", "Tab")
            for row in r"fleet .*librec\.span\.duration +Exponential", r"librec\.span\.calls +Sum":
                eventually(lambda: re.search(row, run(*tmux, "capture-pane", "-p").stdout))
        finally:
            # The viewer may outlive a hang-up. tmux ends with its only pane.
            os.kill(int(run(*tmux, "list-panes", "-F", "#{pane_pid}").stdout), signal.SIGKILL)


@pytest.mark.slow
def test_jaeger_returns_one_tree_across_a_client_and_a_server(client_and_server, cli, direct):
    server = [reader("jaeger") / "bin" / "jaeger-all-in-one", "--log-level", "fatal"]
    server += ["--collector.zipkin.host-port", "127.0.0.1:9411"]
    server += ["--query.http-server.host-port", "127.0.0.1:16686"]
    cli.record(ODD_SCRIPT, clock="auto")

    def fetch(trace_id, count):
        url = f"http://127.0.0.1:16686/api/traces/{trace_id}"
        found = json.loads(run(*inside, "curl", "-s", url, status=None).stdout or "{}").get("data")
        return found and len(found[0]["spans"]) == count and found[0]

    with private_network() as inside, subprocess.Popen([*inside, *server]) as jaeger:
        try:
            for trace in *BOTH, "trace.rtrace":
                env = {"OTEL_SERVICE_NAME": trace}
                send_once_it_listens(inside, "zipkin", "http://127.0.0.1:9411", trace, env=env)
            joined = eventually(lambda: fetch(client_and_server[0], len(JOINED)))
            odd = eventually(lambda: fetch(zipkin()[0]["traceId"], len(ODD_NAMES) + 1))
        finally:
            jaeger.kill()
    spans = [
        {"traceId": span["traceID"], "id": span["spanID"], "name": span["operationName"]}
        | {"parentId": parent["spanID"] for parent in span["references"]}
        for span in joined["spans"]
    ]
    assert paths_of(spans) == JOINED
    assert {process["serviceName"] for process in joined["processes"].values()} == set(BOTH)
    names = {readable(span["operationName"]) for span in odd["spans"]}
    assert names == {*map(readable, ODD_NAMES), "outer"}
