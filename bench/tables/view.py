"""rectrace view in headless Chromium, on a billion events and on a thousand threads."""

import functools
import importlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.loops import recorded
from bench.machine import RECTRACE, ROOT, SCRATCH, Trace, environment, expect
from bench.rows import Failure, Row, Table, trial
from bench.tables.large import BILLION
from bench.workload import DUKTAPE

CROWD_THREADS, CROWD_SPANS = 1000, 100_000_000
HAS_CALLS = "page.source.filled.some(lane => lane.depths.length)"
# Zooms from the whole run to a microsecond and back at several places, with a pan and a scroll at
# each scale. Gives the milliseconds from each move until its answer has been drawn.
MOVES = """(async () => {
    const { timeline } = page, { scale, surface } = timeline, times = [];
    const frame = () => new Promise(requestAnimationFrame);
    const timed = async (move) => {
        await frame();
        const began = performance.now();
        await new Promise((done) => {
            const observer = new MutationObserver(() => {
                if (surface.box.getAttribute("aria-busy") === "false") done(observer.disconnect());
            });
            observer.observe(surface.box, { attributeFilter: ["aria-busy"] });
            move();
            timeline.refresh();
        });
        times.push(performance.now() - began);
    };
    for (const band of timeline.bands) band.folded = false;
    timeline.layOut();
    for (const place of [0.23, 0.52, 0.81]) {
        while (scale.length > 1000) {
            await timed(() => timeline.zoom(1 / 2, place));
            await timed(() => timeline.pan(place < 0.5 ? 0.2 : -0.2));
        }
        await timed(() => (surface.box.scrollTop = place * surface.box.scrollHeight));
        while (!timeline.showsAll) await timed(() => timeline.zoom(4, place));
    }
    return times;
})()"""


@dataclass
class Visit:
    """In seconds from the start of the command, milliseconds and MiB."""

    picture: float
    indexed: float
    picture_again: float
    moves: list[float]
    mib: float

    @property
    def p95(self) -> float:
        return statistics.quantiles(self.moves, n=20)[-1]


def start(trace: Trace, cache: str, browser: Any) -> tuple[subprocess.Popen[str], float]:
    began = time.monotonic()
    server = subprocess.Popen(
        [RECTRACE, "view", "--no-open", trace.path],
        env=environment({"XDG_CACHE_HOME": cache}),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )
    try:
        browser.open(server.stdout and server.stdout.readline().strip(), width=1366, height=768)
        browser.wait_for(HAS_CALLS)
    except BaseException:
        server.kill()
        raise
    return server, began


def look_around(trace: Trace, browser: Any) -> list[float]:
    """Waits for the report, moves about, and has the longest call of a name explained."""
    browser.wait_for("page.report.rows.length")
    calls = browser.evaluate("page.report.rows.reduce((sum, row) => sum + row.measures[2], 0)")
    expect("enters and exits in the report", 2 * calls, trace.events)
    moves: list[float] = browser.evaluate(MOVES)
    browser.evaluate("page.goToRow(page.report.chosen.name)")
    browser.wait_for("/Against|no typical|outer|a while/.test(byId('selected').textContent)")
    return moves


def visit(trace: Trace) -> Visit:
    if not shutil.which("chromium"):
        raise Failure("this needs Debian's chromium")
    sys.path.append(str(ROOT / "tests" / "support"))
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        browser = importlib.import_module("browser").Browser(Path(folder, "profile"))
        servers = []
        try:
            # A user's browser is running already.
            Path(folder, "blank.html").touch()
            browser.open(Path(folder, "blank.html"))
            server, began = start(trace, folder, browser)
            servers.append(server)
            picture = time.monotonic() - began
            browser.wait_for("page.source.isComplete")
            indexed = time.monotonic() - began
            moves = look_around(trace, browser)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            server, began = start(trace, folder, browser)
            servers.append(server)
            return Visit(picture, indexed, time.monotonic() - began, moves, int(peak[0]) / 1024)
        finally:
            browser.close()
            for server in servers:
                server.terminate()
                server.wait()


@trial
def long() -> Visit:
    return visit(DUKTAPE.kept_trace(BILLION))


@functools.cache
def crowd_trace() -> Trace:
    return recorded("spans", CROWD_SPANS, CROWD_THREADS)[1]


@trial
def crowd() -> Visit:
    return visit(crowd_trace())


ROWS = [
    Row("picture", "The first picture", "s", lambda: long().picture, at_most=5),
    Row("indexed", "The whole index", "s", lambda: long().indexed),
    Row("again", "The first picture, once indexed", "s", lambda: long().picture_again, at_most=1),
    Row("move", "A pan or zoom, median", "ms", lambda: statistics.median(long().moves)),
    Row("move-p95", "A pan or zoom, 95th percentile", "ms", lambda: long().p95, at_most=100),
    Row("memory", "The server's memory", "MiB", lambda: long().mib, at_most=300),
    Row("crowd-p95", "1,000 threads: a pan or zoom, p95", "ms", lambda: crowd().p95, at_most=100),
    Row("crowd-memory", "1,000 threads: memory", "MiB", lambda: crowd().mib, at_most=300),
]
for row in ROWS:
    row.rounds = 1
TABLE = Table("view", "rectrace view on a billion events", ROWS, flag="long")
