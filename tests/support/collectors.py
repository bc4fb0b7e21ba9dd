"""Collectors for tests: a mock on loopback, and real ones in a network namespace of their own."""

import collections
import contextlib
import gzip
import http.server
import json
import os
import shutil
import subprocess
import threading
import time

import pytest
from harness import rectrace, run
from readers import need, reader

Request = collections.namedtuple("Request", "path headers body time")
Reply = collections.namedtuple("Reply", "status headers body", defaults=({}, b""))
HANG, HANG_UP = Reply("hang"), Reply("hang up")

# Prints a request as JSON, by way of the official classes.
READ_OTLP = """
import sys
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
request = ExportTraceServiceRequest.FromString(open(sys.argv[1], "rb").read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "a field has the wrong number or wire type"
print(MessageToJson(request))
"""


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        reply = mock.replies.popleft() if mock.replies else mock.usual
        mock.requests.append(Request(self.path, self.headers, body, time.monotonic()))
        if reply is HANG:
            self.rfile.read()
        if reply in (HANG, HANG_UP):
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Content-Length": len(reply.body)}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # a client may not want all of it
            self.wfile.write(reply.body)

    def log_message(self, *arguments):
        pass


class Mock(http.server.ThreadingHTTPServer):
    """Gives `replies` in turn, and then the `usual` one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.usual = [], collections.deque(), Reply(200)

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


@pytest.fixture
def direct(monkeypatch):
    """No request goes through a proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def mock(direct):
    with Mock().start() as server:
        yield server


def eventually(attempt):
    """The first true result of attempt()."""
    deadline = time.monotonic() + 60
    while not (result := attempt()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def private_network():
    """Yields the words that run a command where there is only a loopback interface."""
    need(shutil.which("ip"), "iproute2")
    script = "ip link set lo up && echo ready && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    is_root = os.geteuid() == 0
    unshare = ["unshare", "-n"] if is_root else ["unshare", "-rn"]
    with subprocess.Popen([*unshare, "sh", "-c", script], **pipes) as holder:
        if holder.stdout.readline() != b"ready\n":
            need(None, "permission to make a network namespace")
        user = [] if is_root else ["-U", "--preserve-credentials"]
        yield ["nsenter", "-t", str(holder.pid), "-n", *user]


def zipkin(*arguments, **options):
    return json.loads(rectrace("export", "--format", "zipkin", *arguments, **options).stdout)


def official_otlp(*arguments, **options):
    """The export's resourceSpans, as the official Python classes read them."""
    python = reader("opentelemetry-proto") / "bin" / "python"
    rectrace("export", "-o", "spans.otlp", *arguments, **options)
    return json.loads(run(python, "-c", READ_OTLP, "spans.otlp").stdout)["resourceSpans"]


def by_name(spans):
    named = {span["name"]: span for span in spans}
    assert len(named) == len(spans)
    return named


def paths_of(spans):
    """Calls by call path, from Zipkin spans. Each parent must be there, in its child's trace."""
    known = {(span["traceId"], span["id"]): span for span in spans}
    assert len(known) == len(spans)

    def path(span):
        if "parentId" not in span:
            return span["name"]
        return path(known[span["traceId"], span["parentId"]]) + ";" + span["name"]

    return collections.Counter(map(path, spans))
