"""Debug files come from the servers in DEBUGINFOD_URLS, and only from there."""

import http.server
import re
import socket
import threading
from pathlib import Path

import pytest
from harness import record, rectrace, report, run
from tracing import traced


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def original():
    return traced("gcc", "-O2", "shapes.c")


@pytest.fixture
def server(original, monkeypatch):
    """Has the debug file of ./program, which is stripped and has been recorded."""
    run("strip", "-o", "program", original)
    run("objcopy", "--only-keep-debug", original, "served")
    record("./program", "parts")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body = [], 200, Path("served").read_bytes()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").resolve()))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_names_files_and_lines_are_fetched_once(server, original):
    row = report("--source")["split"]
    assert row["file"].endswith("shapes.c") and row["line"]
    assert rectrace("tree").stderr == ""
    wanted = re.search(r"Build ID: (\w+)", run("readelf", "-n", original).stdout)[1]
    assert server.asked == [f"/buildid/{wanted}/debuginfo"]


def test_record_keeps_the_names_in_the_trace(server, monkeypatch):
    rectrace("record", "--", "./program", "parts")
    monkeypatch.delenv("DEBUGINFOD_URLS")
    assert "split" in report()


def test_no_server_is_asked_without_need(server, original, monkeypatch):
    assert "split" in report("--debug-dir", "served")
    rectrace("record", "-o", "named.rtrace", "--", original, "parts")
    monkeypatch.setenv("DEBUGINFOD_URLS", "")
    assert "split" not in report() and "DEBUGINFOD_URLS gave" not in rectrace("tree").stderr
    assert server.asked == []


def reason_of_failure():
    done = rectrace("report")
    assert "program+0x" in done.stdout and "split" not in done.stdout
    [reason] = re.findall(r"DEBUGINFOD_URLS gave no debug file for \S+/program: (.*)", done.stderr)
    return reason


@pytest.mark.parametrize("status", [404, 200])
def test_no_file_or_that_of_another_build_gives_a_notice_and_no_name(server, status):
    server.status, server.body = status, Path(traced("gcc", "-O0", "shapes.c")).read_bytes()
    assert reason_of_failure() == "not found"


def test_a_server_that_is_down_gives_a_notice(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert reason_of_failure() == "Connection refused"
