"""What a user does with the page that `rectrace view` serves, in Chromium and in Firefox."""

import os
import random
import shutil
import signal
import subprocess

import pytest
from browser import SHIFT, Browser
from firefox import Firefox
from harness import as_json, paths, record, rectrace, report
from readers import need
from scripts import ODD_NAMES, random_script
from timed import write_timed
from viewers import dumped, export
from viewing import SETTLED

pytest_plugins = ["commands", "viewing"]
pytestmark = pytest.mark.slow

MARKUP = ["<!--<script>", "</script><img src=x onerror=alert(1)>", "<b>&amp;", "<!-- data -->"]
# The boxes of one drawing of the timeline: their starts, depths, ends and names.
DRAWN = """(() => {
    const { scale, surface, bands: [band] } = page.timeline, boxes = [], real = drawBox;
    const time = (x) => Math.round(Math.min(Math.max(scale.time(x), scale.from), scale.to));
    drawBox = (pen, { x, y, width }, color, name) =>
        boxes.push([time(x), (y - band.spansTop) / ROW, time(x + width), name]);
    surface.draw();
    drawBox = real;
    return boxes;
})()"""


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    started = {}

    def browser_of(kind):
        if kind not in started:
            need(shutil.which(kind.PROGRAM), f"Debian's {kind.PROGRAM}")
            started[kind] = kind(tmp_path_factory.mktemp("profile"))
        return started[kind]

    yield browser_of
    for browser in started.values():
        browser.close()


@pytest.fixture(params=[Browser, Firefox])
def either(request, browsers):
    return browsers(request.param)


@pytest.fixture
def browser(browsers, view):
    """It must log nothing, and fetch only from its server."""
    yield browsers(Browser)
    assert browsers(Browser).problems() == []


def load(browser, url):
    browser.open(url)
    browser.wait_for("!!document.querySelector('#report tr')")


def chosen(browser, key):
    """A fact about the chosen call or mark, once it is there."""
    titles = "[...document.querySelectorAll('#selected dt')]"
    browser.wait_for(f"{titles}.some(title => title.textContent === '{key}')")
    return browser.facts("#selected")[key]


def wait_for_text(browser, selector, text):
    browser.wait_for(f"document.querySelector('{selector}')?.textContent.includes('{text}')")


def click_mark(browser, lane, name):
    found = f"""(() => {{
        const {{ scale, surface, laneBands }} = page.timeline;
        const band = [...laneBands.values()].find((band) => band.lane.name === "{lane}");
        const note = band.lane.notes.find((note) => note.name === "{name}");
        const {{ x, y }} = surface.canvas.getBoundingClientRect();
        return note && {{ x: x + scale.x(note.start), y: y + band.notesMiddle - surface.top }};
    }})()"""
    browser.click(browser.wait_for(found))


def pick(browser, name):
    buttons = "[...document.querySelectorAll('#selected button')]"
    found = f"{buttons}.find(button => button.textContent.startsWith('{name}'))"
    browser.wait_for(f"!!{found}")
    browser.evaluate(f"{found}.click()")


def test_the_calls_drawn_at_random_windows_are_those_of_dump(cli, view, either):
    cli.record(["+all", *random_script(7, 70_000), "-"], "--full", "wait")
    server, chance = view(), random.Random(2)
    end = server.indexed()["to"]
    load(either, server.url)
    either.evaluate("(page.timeline.bands[0].folded = false, page.timeline.layOut())")
    # The second lies across the end of the first chunk.
    for start in [1, 131_000, *(chance.randrange(end - 200) for _ in range(4))]:
        either.evaluate(f"void (location.hash = 'view={start}-{start + 200}')")
        either.wait_for(f"page.timeline.scale.from === {start} && {SETTLED}")
        (calls,) = dumped("--from", start, "--to", start + 200)
        expected = [[at, depth, at + length, name] for at, depth, length, name in calls if length]
        drawn = [box for box in either.evaluate(DRAWN) if box[0] < box[2]]
        assert len(expected) > 50 and sorted(drawn) == sorted(expected)


def test_the_slowest_call_is_two_clicks_from_the_report(build, view, either):
    record(build("timeline.c"), "flood", 600_000)
    (slowest,) = as_json("slowest", "batch", "--limit", 1)["instances"]
    longest = report()["batch"]["max_ns"]
    load(either, view().url)
    either.click(either.point("th:nth-child(10) button"))
    either.click(either.point("#report button"))
    assert chosen(either, "ID") == slowest["full_id"]
    start, end = either.evaluate("[page.timeline.scale.from, page.timeline.scale.to]")
    assert longest < end - start < 2 * longest
    wait_for_text(either, "#selected .verdict", slowest["full_id"])
    assert 'SPAN_SCOPE("batch");' in either.text("#selected pre")


def test_odd_text_stays_text(build, view, either):
    texts = [os.fsdecode(name) for name in ODD_NAMES] + MARKUP
    each = 'for text; do "$0" text "$text"; done'
    rectrace("record", "sh", "-c", each, build("timeline.c"), *reversed(texts))
    load(either, view().url)
    shown = either.texts("#report td:first-child")
    assert len(set(shown)) == len(texts) and {*MARKUP, "two\\nlines"} <= set(shown)
    for name in (MARKUP[1], "bad\\xff\\xc0\\xaf"):
        either.evaluate(f"document.querySelectorAll('#report button')[{shown.index(name)}].click()")
        either.wait_for(f"page.timeline.chosen?.span.site.name === {name!r}")
        assert chosen(either, "value") == name == either.text("#selected .name")
    assert (either.texts("img, b"), len(either.texts("script"))) == ([], 2)


def test_a_range_has_its_own_figures_and_the_address_holds_the_view(cli, view, browser):
    cli.record("+main +parse " + "+token - " * 49 + "- +emit " + "+token - " * 48 + "- -")
    load(browser, view().url)
    browser.drag(browser.point("#timeline", 0.402), browser.point("#timeline", 0.798), SHIFT)
    wait_for_text(browser, ".scope", "Only 80 to 160")
    window = ["--from", 80, "--to", 160]
    rows = zip(browser.texts("td:first-child .shrinkable"), browser.texts("td:nth-child(2)"))
    assert dict(rows) == {name: str(row["total_ticks"]) for name, row in report(*window).items()}
    stack = "(function up(n) { return n.parent ? [...up(n.parent), n.name] : []; })(node)"
    flame = f"Object.fromEntries(page.flame.nodes.map(node => [{stack}.join(';'), node.calls]))"
    assert browser.evaluate(flame).items() > paths(*window).items()
    browser.click(browser.point("#invert"))
    assert browser.evaluate(flame)["token;emit;main"] == paths(*window)["main;emit;token"]

    browser.click(browser.point("#search"))
    browser.call("Input.insertText", text="1:52")
    browser.key("Enter")
    assert chosen(browser, "Self") == "49 ticks, 50.5%"
    before = browser.text("#range")
    pick(browser, "main")
    wait_for_text(browser, "#selected .name", "main")
    browser.evaluate("history.back()")
    wait_for_text(browser, "#selected .name", "emit")
    assert browser.text("#range") == before
    browser.load("Page.reload")
    wait_for_text(browser, ".scope", "Only 80 to 160")
    assert (chosen(browser, "ID"), browser.text("#range")) == ("1:52", before)
    assert "token;emit;main" in browser.evaluate(flame)


@pytest.mark.parametrize("served", [True, False])
def test_a_bar_a_link_and_a_task_lead_on(build, view, browser, served):
    write_timed("+job 10 - +job 5010 - +job 5020 -")
    load(browser, view().url if served else export("html")[0])
    for expected in ("1:1", "1:3"):
        browser.click(browser.point("#latency .column"))
        wait_for_text(browser, "#selected", expected)

    record(build("timeline.c"), "marks")
    load(browser, view().url if served else export("html")[0])
    figures = browser.facts("#figures")
    assert (figures["Threads"], figures["Tasks"]) == ("3", "1") and "Probe cost" in figures
    click_mark(browser, "worker", "link")
    pick(browser, "Made in thread")
    wait_for_text(browser, "#selected .name", "link made")
    pick(browser, "Taken up in thread")
    wait_for_text(browser, "#selected", "Made in thread")
    # The marks of the first thread all but coincide.
    click_mark(browser, "timeline", "vsync")
    if not browser.wait_for("document.querySelector('#selected .name')?.textContent") == "vsync":
        pick(browser, "vsync")
    assert chosen(browser, "Kind") == "frame"
    resumes = "page.source.lanes.find(lane => lane.kind === 'task')"
    everything = "[{ start: 0, end: DATA.to }]" if served else f"{resumes}.notes"
    notes = browser.evaluate(f"page.source.marks({resumes}, {everything})")
    assert [note for note in notes if note["name"] == "resume"][-1]["values"][0][1].endswith(
        "(worker)"
    )


def test_it_follows_a_running_program(build, view, browser):
    os.mkfifo("script")
    program = subprocess.Popen(
        [build("script.c"), "script"], env={**os.environ, "REC_OUTPUT": "trace.rtrace"}
    )
    try:
        with open("script", "wb", buffering=0) as script:
            script.write(b"+first\0-\0")
            while "first" not in rectrace("report", status=None).stdout:
                pass
            load(browser, view().url)
            script.write(b"{late\0+second\0-\0}\0")
            wait_for_text(browser, "#report", "second")
            browser.wait_for("page.source.lanes[1].depths[0]?.[0].site.name === 'second'")
            assert "still running" in browser.text("#subtitle")
            shown = browser.evaluate("document.getElementById('warnings').innerText")
            assert "trace.rtrace is still being recorded" in shown
        browser.wait_for("!page.source.run.live")
        assert "exited" in browser.text("#subtitle")
    finally:
        program.send_signal(signal.SIGKILL)
        program.wait()
