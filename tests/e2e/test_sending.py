"""export --endpoint, against a mock: what is sent, what is retried, and what is counted."""

import email.utils
import gzip
import json
import ssl
import time
from pathlib import Path

import pytest
from collectors import HANG, HANG_UP, Mock, Reply, zipkin
from harness import rectrace, run

pytest_plugins = ["commands", "collectors"]
pytestmark = pytest.mark.sanitized

PROTOBUF = {"Content-Type": "application/x-protobuf"}
IN_PAIRS = {"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 2}


@pytest.fixture(autouse=True)
def six_spans(cli):
    cli.record("+a +b - +c - - +d +e - +f - -", clock="monotonic")
    before = Path("trace.rtrace").read_bytes()
    yield
    assert Path("trace.rtrace").read_bytes() == before


def send(mock, format="otlp", **options):
    done = rectrace("export", "--format", format, "--endpoint", mock.url, **options)
    assert done.stdout == ""
    return done.stderr


def partial(rejected, message):
    inner = bytes([8, rejected, 18, len(message)]) + message
    return Reply(200, PROTOBUF, bytes([10, len(inner)]) + inner)


@pytest.mark.parametrize("compression", ["none", "GZIP"])
def test_batches_hold_what_a_file_would(mock, compression):
    env = {**IN_PAIRS, "OTEL_EXPORTER_OTLP_COMPRESSION": compression}
    assert f"sent 6 spans to {mock.url}/v1/traces" in send(mock, env=env)
    rectrace("export", "-o", "spans.otlp", env=env)
    assert b"".join(request.body for request in mock.requests) == Path("spans.otlp").read_bytes()
    assert len(mock.requests) == 3
    headers = mock.requests[0].headers
    assert headers["Content-Type"] == "application/x-protobuf"
    assert headers["Content-Encoding"] == {"none": None, "GZIP": "gzip"}[compression]


def test_zipkin_gets_an_array_a_request_and_no_header_meant_for_otlp(mock):
    mock.usual = Reply(202)
    send(mock, "zipkin", env={**IN_PAIRS, "OTEL_EXPORTER_OTLP_HEADERS": "key=secret"})
    assert [span for request in mock.requests for span in json.loads(request.body)] == zipkin()
    assert {(each.path, each.headers["key"]) for each in mock.requests} == {("/api/v2/spans", None)}


@pytest.mark.parametrize(
    "given, path",
    [
        ({"OTLP_ENDPOINT": ""}, "/v1/traces"),
        ({"OTLP_ENDPOINT": "/base/"}, "/base/v1/traces"),
        ({"OTLP_ENDPOINT": "/base", "OTLP_TRACES_ENDPOINT": "/exact"}, "/exact"),
        ({"OTLP_TRACES_ENDPOINT": ""}, "/"),
    ],
)
def test_variables_give_the_endpoint(mock, given, path):
    env = {"OTEL_EXPORTER_" + name: mock.url + end for name, end in given.items()}
    rectrace("export", "--format", "otlp", env=env)
    assert [request.path for request in mock.requests] == [path]


def test_nothing_is_sent_if_an_output_is_named(mock):
    assert len(zipkin("-o", "-", env={"OTEL_EXPORTER_ZIPKIN_ENDPOINT": mock.url})) == 6
    assert "only one" in rectrace("export", "-o", "a.otlp", "--endpoint", mock.url, status=2).stderr
    assert not mock.requests


def test_headers_are_decoded_and_secrets_are_not_printed(mock):
    mock.url = mock.url.replace("//", "//user:hush@") + "/in?token=hush"
    env = {"OTEL_EXPORTER_OTLP_HEADERS": "api-key = a%20b%2Cc=,hush,x-two=2"}
    messages = send(mock, env=env)
    (request,) = mock.requests
    assert (request.headers["api-key"], request.headers["x-two"]) == ("a b,c=", "2")
    assert request.path == "/in?token=hush"
    assert "entry 2" in messages and "hush" not in messages


def test_bad_settings_are_named(mock):
    for header in "a=b%0D%0Ac: d", "a b=c":
        assert "header 1" in send(mock, env={"OTEL_EXPORTER_OTLP_HEADERS": header}, status=2)
    assert "cannot read" in send(mock, env={"OTEL_EXPORTER_OTLP_CERTIFICATE": "none"}, status=2)
    for url in mock.url.replace("http://", ""), mock.url.replace("http", "ftp"), "":
        done = rectrace("export", "--format", "otlp", "--endpoint", url, status=2)
        assert "expected an http" in done.stderr
    assert not mock.requests
    for name in "TIMEOUT", "COMPRESSION", "PROTOCOL":
        assert f"{name}='odd' is ignored" in send(mock, env={"OTEL_EXPORTER_OTLP_" + name: "odd"})


@pytest.mark.parametrize("failure", [Reply(502), Reply(503), Reply(504), HANG_UP])
def test_a_passing_failure_is_retried_with_the_same_request(mock, failure):
    mock.replies.append(failure)
    assert "sent 6 spans" in send(mock)
    first, second = mock.requests
    assert first.body == second.body


def test_a_time_out_is_retried(mock):
    mock.replies.append(HANG)
    assert "sent 6 spans" in send(mock, env={"OTEL_EXPORTER_OTLP_TIMEOUT": 500})
    assert len(mock.requests) >= 2 and len({request.body for request in mock.requests}) == 1


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(mock):
    date = int(time.time()) + 3
    mock.replies.append(Reply(429, {"Retry-After": 1}))
    mock.replies.append(Reply(429, {"Retry-After": email.utils.formatdate(date, usegmt=True)}))
    assert "sent 6 spans" in send(mock)
    first, second, _ = mock.requests
    assert second.time - first.time >= 1
    assert time.time() >= date - 0.1


@pytest.mark.parametrize(
    "refusal",
    [Reply(400, PROTOBUF, b"\x08\x03\x12\x07bad\x1b[0m"), Reply(500, {}, b"bad\x1b[0m\n")],
)
def test_a_refused_batch_is_counted_and_the_others_go_on(mock, refusal):
    mock.replies.append(refusal)
    messages = send(mock, env=IN_PAIRS, status=2)
    assert f"HTTP {refusal.status}: bad\\x1b[0m\n" in messages
    assert "2 of 6 spans did not reach" in messages
    assert len({request.body for request in mock.requests}) == len(mock.requests) == 3


def test_partial_success_is_counted_and_not_retried(mock):
    mock.replies.append(partial(1, b"too old"))
    messages = send(mock, env=IN_PAIRS, status=2)
    assert "rejected 1 span: too old" in messages and "1 of 6 spans did not reach" in messages
    assert len(mock.requests) == 3
    mock.replies += [partial(0, b"slow down"), Reply(200, PROTOBUF, b"\n\0")]
    assert send(mock, env=IN_PAIRS).count("says: slow down") == 1


# A message of one unknown field, which fills 4 MiB.
LONGEST = b"\x7a\xfb\xff\xff\x01" + bytes((4 << 20) - 5)
GZIPPED = {**PROTOBUF, "Content-Encoding": "gzip"}
UNCLEAR = {
    "long": (Reply(200, PROTOBUF, LONGEST + b"\n\0"), "longer than 4 MiB"),
    "long when unpacked": (Reply(200, GZIPPED, gzip.compress(LONGEST * 2)), "longer than 4 MiB"),
    "long and passing": (Reply(503, {}, LONGEST * 2), "longer than 4 MiB"),
    "bad gzip": (Reply(200, GZIPPED, b"no gzip at all"), "cannot be decompressed"),
    "a page": (Reply(200, {"Content-Type": "text/html"}, b"hi"), "not a collector's: hi"),
    "cut": (Reply(200, PROTOBUF, partial(1, b"too old").body[:-1]), "not a collector's"),
    "cut inside": (Reply(200, PROTOBUF, b"\n\x01\x08"), "not a collector's"),
    "wire type": (Reply(200, PROTOBUF, b"\x0f12345678"), "not a collector's"),
    "field 0": (Reply(200, PROTOBUF, b"\0\0"), "not a collector's"),
}


@pytest.mark.parametrize("kind", UNCLEAR)
def test_a_reply_that_cannot_be_read_is_no_success_and_is_not_retried(mock, kind):
    reply, cause = UNCLEAR[kind]
    mock.replies += [reply, Reply(200, PROTOBUF, LONGEST)]
    messages = send(mock, env=IN_PAIRS, status=2)
    assert cause in messages and "2 of 6 spans may not have reached" in messages
    assert len({request.body for request in mock.requests}) == len(mock.requests) == 3


@pytest.mark.parametrize(
    "reply, tries",
    [
        (Reply(503), 5),
        (Reply(429, {"Retry-After": 86400}), 1),
        (Reply(401), 1),
        (Reply(307, {"Location": "/elsewhere"}), 1),
    ],
)
def test_a_hopeless_endpoint_ends_the_sending_and_all_the_rest_is_counted(mock, reply, tries):
    mock.replies.append(Reply(200))
    mock.usual = reply
    assert "4 of 6 spans did not reach" in send(mock, env=IN_PAIRS, status=2)
    assert len(mock.requests) == 1 + tries


def test_tls_checks_the_server_and_shows_a_client_certificate(direct):
    subject = ["-subj", "/CN=mock", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
    run("openssl", "req", "-x509", *subject, *key, "-out", "cert.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="cert.pem")
    context.load_cert_chain("cert.pem", "key.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    mock = Mock()
    mock.socket = context.wrap_socket(mock.socket, server_side=True)
    mock.url = mock.url.replace("http", "https")
    files = {"CERTIFICATE": "cert.pem", "CLIENT_CERTIFICATE": "cert.pem", "CLIENT_KEY": "key.pem"}
    with mock.start():
        assert "certificate" in send(mock, status=2)
        assert not mock.requests
        send(mock, env={"OTEL_EXPORTER_OTLP_" + name: path for name, path in files.items()})
        assert len(mock.requests) == 1
