"""The HTML page: its data, and what a user does with it in a browser."""

import math
import os
import re
import shutil
from pathlib import Path

import pytest
from browser import CONTROL, Browser
from harness import WAIT_NOTICE, dump, paths, record, rectrace, report
from readers import need
from scripts import COMPILER, ODD_NAMES, random_script, recursion
from timed import write_timed
from viewers import dumped, export, page_data, read_directly

pytest_plugins = ["commands", "puppet"]

MEASURES = ["total", "self", "calls", "min", "mean", "p50", "p99", "p999", "max"]
MARKUP = ["<!--<script>", "</script><img src=x onerror=alert(1)>", "<b>&amp;", "<!-- data -->"]
# Pixels: see page/lanes.js and page/surface.js.
HEADING, ROW = 22, 19
# With the logical clock: main 1-200, parse 2-101 and emit 102-199.
PHASES = "+main +parse " + "+token - " * 49 + "- +emit " + "+byte - " * 48 + "- -"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need(shutil.which(Browser.PROGRAM), f"Debian's {Browser.PROGRAM}")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def page(browser):
    """page(*flags) exports the trace and opens it. It must log nothing and fetch nothing."""

    def open_page(*flags, **options):
        browser.open(export("html", *flags)[0], **options)
        return browser

    yield open_page
    assert browser.problems() == []


def at_depth(browser, selector, across, depth):
    top = HEADING if selector == "#timeline" else 0
    return browser.point(selector, across, top + depth * ROW + ROW // 2)


def name_under(browser, point):
    browser.mouse("Moved", point)
    return "".join(browser.texts("#tip:not([hidden]) .name"))


def shown_range(browser):
    return [int(word) for word in re.findall(r"\d+", browser.text("#range"))[:2]]


def picture(browser, selector):
    return browser.evaluate(f"document.querySelector('{selector} canvas').toDataURL()")


def timeline_texts(browser):
    """What the timeline writes on its canvas, in order."""
    return browser.evaluate(
        """(() => {
            const texts = [], pen = document.createElement("canvas").getContext("2d");
            const { timeline } = page;
            const visible = { top: 0, bottom: 1000 };
            pen.fillText = (text) => texts.push(text);
            for (const band of timeline.bands) band.draw(pen, timeline.scale, visible);
            return texts.join("|");
        })()"""
    )


def names(browser):
    return browser.texts("#report td:first-child")


@pytest.mark.sanitized
def test_the_data_is_that_of_the_other_commands(cli):
    cli.record(["{other", *random_script(1), "}", *random_script(2, 2000)], clock="auto")
    path, said = export("html")
    data, rows = page_data(path), report()
    assert read_directly(path) == dumped() and said == ""
    assert all(WAIT_NOTICE in warning for warning in data["warnings"])
    keys = [key if key == "calls" else f"{key}_ns" for key in MEASURES]
    assert {row[0]: row[3] for row in data["report"]} == {
        name: [row[key] for key in keys] for name, row in rows.items()
    }
    for name, *_, bins in data["report"]:
        times = sorted(
            e["dt_ns"] for e in dump("--focus", name) if e["name"] == name and "dt_ns" in e
        )
        edges = [2 ** (b / 4) for b, count in zip(bins[::2], bins[1::2]) for _ in range(count)]
        assert len(edges) == len(times)
        assert all(edge / 1.01 <= max(time, 1) < edge * 1.21 for edge, time in zip(edges, times))
    stacks = [""]
    for name, parent, *_ in data["flame"][1:]:
        stacks.append(f"{stacks[parent]};{name}".lstrip(";"))
    assert dict(zip(stacks[1:], (node[4] for node in data["flame"][1:]))) == paths()


def test_many_names_fit_in_ten_megabytes_and_the_page_says_what_is_missing(cli):
    cli.record([step for i in range(60_000) for step in (f"+{i:0200}", "-")])
    path, said = export("html")
    assert 9_000_000 < path.stat().st_size <= 10_000_000
    warnings = page_data(path)["warnings"]
    assert len(warnings) == 3 and all(warning in said for warning in warnings)


@pytest.mark.slow
def test_zooming_and_panning(cli, page):
    cli.record(PHASES)
    browser = page()
    whole = picture(browser, "#timeline")
    assert shown_range(browser) == [0, 200]
    browser.click(browser.point("#zoom-in"))
    assert shown_range(browser) == [50, 150] and picture(browser, "#timeline") != whole
    browser.drag(browser.point("#timeline", 0.8), browser.point("#timeline", 0.4))
    assert shown_range(browser) == [90, 190]
    browser.click(browser.point("#zoom-all"))
    assert picture(browser, "#timeline") == whole

    left = at_depth(browser, "#timeline", 0.25, 1)
    browser.mouse("Wheel", left, deltaX=0, deltaY=-400, modifiers=CONTROL)
    assert shown_range(browser) == pytest.approx([37.5, 87.5], abs=1)
    assert name_under(browser, left) == "parse"
    browser.click(browser.point("#zoom-all"))
    browser.drag(browser.point("#axis", 0.1), browser.point("#axis", 0.3))
    assert shown_range(browser) == [20, 60]
    browser.click(browser.point("#zoom-all"))

    browser.click(at_depth(browser, "#timeline", 0.75, 1), times=2)
    assert shown_range(browser) == [93, 200] and browser.text("#selected .name") == "emit"
    assert browser.facts("#selected") == {"Duration": "97 ticks", "Start": "102", "ID": "1:52"}
    browser.key("0")
    assert shown_range(browser) == [0, 200]


@pytest.mark.slow
def test_searching_and_widening_the_flame_graph(cli, page):
    cli.record(PHASES)
    browser = page()
    before = [picture(browser, view) for view in ("#flame", "#timeline")]
    right = at_depth(browser, "#flame", 0.75, 2)
    assert name_under(browser, right) == "emit"
    browser.click(right)
    assert name_under(browser, at_depth(browser, "#flame", 0.1, 3)) == "byte"
    browser.click(browser.point("#flame-all"))
    assert picture(browser, "#flame") == before[0]

    browser.click(browser.point("#search"))
    browser.call("Input.insertText", text="T")
    # token is 49 ticks and emit 97, which include byte's.
    assert browser.text("#matches") == "Matches: 146 ticks, 73.4% of all"
    assert names(browser) == ["emit", "token", "byte"]
    assert picture(browser, "#flame") != before[0] and picture(browser, "#timeline") != before[1]
    # As a terminal shortens a name.
    browser.call("Input.insertText", text="o...n #3fa")
    assert names(browser) == ["token"]


@pytest.mark.slow
def test_open_and_inherited_spans_have_the_words_of_report_and_tree(puppet, page):
    puppet().end("+outer", "f")
    browser = page()
    assert "1 open" in browser.text("#table") and "partial" not in browser.text("#table")
    assert name_under(browser, at_depth(browser, "#flame", 0.01, 1)) == "outer"
    assert browser.facts("#tip")["Inherited"] == "1, begun in the parent process"


@pytest.mark.slow
def test_sorting_and_histograms(cli, page):
    cli.record(random_script(5, 2000))
    browser, rows = page(), report()
    for column, key in [(3, "self_ticks"), (4, "calls"), (10, "max_ticks")]:
        for falling in (True, False):
            browser.click(browser.point(f"th:nth-child({column}) button"))
            values = [rows[name][key] for name in names(browser)]
            assert values == sorted((row[key] for row in rows.values()), reverse=falling)
            assert browser.texts(f"td:nth-child({column})") == [f"{v:,}" for v in values]
    browser.click(browser.point("th button"))
    assert names(browser) == sorted(rows)
    browser.click(browser.point("#report tr:nth-child(3)"))
    counts = [int(title.split()[0]) for title in browser.texts("#latency rect title")]
    assert browser.text("#latency h3") == "c" and sum(counts) == rows["c"]["calls"]


@pytest.mark.slow
def test_odd_text_stays_text(build, page):
    texts = [os.fsdecode(name) for name in ODD_NAMES] + MARKUP
    each = 'for text; do "$0" text "$text"; done'
    rectrace("record", "sh", "-c", each, build("timeline.c"), *reversed(texts))
    browser = page()
    assert browser.text("h1").endswith(" text " + MARKUP[-1])
    shown = set(names(browser))
    assert len(shown) == len(texts) and shown >= set(MARKUP)
    assert shown >= {"two\\nlines", "right\\u202eleft", "bad\\xff\\xc0\\xaf", "x" * 512 + "…"}
    assert (browser.texts("img, b"), len(browser.texts("script"))) == ([], 2)


@pytest.mark.slow
def test_values_and_warnings(build, cli, page):
    record(build("timeline.c"), "marks", env={"REC_CLOCK": "logical"})
    browser = page("--focus", "request", "--thread", "1", "--hide", "dispatch")
    counters, notes = 2 * (HEADING + 36), 14
    browser.click(browser.point("#timeline", 0.3, counters + HEADING + notes + ROW // 2))
    assert {"status": "503", "path": "/index"}.items() <= browser.facts("#selected").items()
    assert name_under(browser, browser.point("#timeline", 0.5, HEADING + 10)) == "queue"

    assert "dispatch (1 failed)" in names(page())

    cli.record("+a - !")
    assert "matched no open span" in page().text("#warnings:not([hidden])")


@pytest.mark.slow
def test_light_and_dark(cli, page):
    cli.record(COMPILER)
    color = "getComputedStyle(document.body).backgroundColor"
    looks = {}
    for scheme in ("light", "dark"):
        browser = page(scheme=scheme)
        looks[scheme] = (browser.evaluate(color), picture(browser, "#flame"))
    assert all(light != dark for light, dark in zip(*looks.values()))
    browser.click(browser.point("#theme"))
    assert (browser.evaluate(color), picture(browser, "#flame")) == looks["light"]
    assert page(scheme="dark").evaluate(color) == looks["light"][0]
    browser.evaluate("localStorage.clear()")


@pytest.mark.slow
def test_the_largest_the_deepest_and_an_empty_page(build, cli, page):
    record(build("timeline.c"), "flood", 2_000_000)
    browser = page()
    assert "leaves out" in browser.text("#warnings") and browser.problems() == []
    kept = sum(len(spans) for spans in read_directly(Path("out.html")))
    assert browser.text("#partial").startswith(f"{1_000_000 - kept:,} calls left out")
    assert "rectrace export" not in browser.text("#partial")
    for _ in range(12):
        browser.key("w")
    start, end = browser.evaluate("[page.timeline.scale.from, page.timeline.scale.to]")
    window = ["--from", f"{math.floor(start)}ns", "--to", f"{math.ceil(end)}ns"]
    command = ["export", "trace.rtrace", *window, "-o", "range.html"]
    assert browser.text("#partial code").replace("./", "").split() == ["rectrace", *command]
    rectrace(*command)
    assert page_data(Path("range.html"))["leftOut"] == []

    cli.record(recursion(["f"], 100_000))
    browser = page()
    browser.click(browser.point("#timeline", 0.5, HEADING // 2))
    browser.evaluate("document.getElementById('timeline').scrollTop = 1e9")
    assert name_under(browser, browser.point("#timeline")) == "f"
    assert int(browser.facts("#tip")["ID"][2:]) > 99_950 and browser.problems() == []

    cli.record("s1")
    assert "no events" in page().text("#warnings")


@pytest.mark.slow
@pytest.mark.parametrize(
    "samples, shown",
    [
        ("count:0.0001 count:0.0004", "0 to 0.0004"),
        ("count:-2.5 count:1.7976931348623157e308", "-2.5 to 1.7976931348623157e+308"),
        ("count:12000", "0 to 12,000"),
    ],
)
def test_a_counter_is_labelled_with_its_range(page, samples, shown):
    write_timed(f"+job 5 {samples} 9 -")
    assert f"drawn from {shown}" in timeline_texts(page())


@pytest.mark.slow
def test_threads_in_which_nothing_happens_come_last(page):
    write_timed("+wait 90000 -", "40000 +request 50000 -", "41000 +job 49000 -")
    texts = timeline_texts(page("--around=2:1"))
    assert re.findall("request|job|wait", texts) == ["request", "job", "wait"]


@pytest.mark.slow
def test_a_match_is_picked_among_thin_calls_and_mentioned_where_folded(cli, page):
    crowd = "+a - " * 3000
    cli.record(f"{crowd} +needle - {crowd} " + "+deep " * 13 + "+needle - " + "- " * 13)
    browser = page()
    browser.click(browser.point("#search"))
    browser.call("Input.insertText", text="needle")
    point = at_depth(browser, "#timeline", 6001 / 12030, 0)
    assert [name_under(browser, {**point, "x": point["x"] + dx}) for dx in (-3, 3)] == 2 * [
        "needle"
    ]
    assert "matches in 1 folded level" in timeline_texts(browser)
    for expected in ("1:3001", "1:6015", "1:3001"):
        browser.key("Enter")
        assert browser.facts("#selected")["ID"] == expected


@pytest.mark.slow
def test_keys_the_wheel_and_sorting_do_as_expected(cli, page):
    threads = "{t +a +b +c - - - } " * 30
    cli.record(threads + " ".join(f"+{'long' * 40}{i} -" for i in range(100)))
    browser = page(width=1366, height=768)
    browser.key("w")
    zoomed = shown_range(browser)
    assert zoomed == [50, 150]
    browser.mouse("Wheel", browser.point("#timeline"), deltaX=0, deltaY=300)
    browser.wait_for("document.getElementById('timeline').scrollTop")
    assert shown_range(browser) == zoomed
    browser.evaluate("[scrollTo(0, 1e6), document.getElementById('table').scrollTop = 500]")
    browser.click(browser.point("th:nth-child(4) button"))
    assert browser.evaluate("document.getElementById('table').scrollTop") == 0
    fitted = "fitText(freshPen(document.createElement('canvas')), 'x'.repeat(99) + 'end', 99)"
    assert re.fullmatch("x*…x+end", browser.evaluate(fitted))


@pytest.mark.slow
def test_a_span_that_the_window_cuts_says_so(page):
    write_timed("+request 90000 -")
    browser = page("--from=10us", "--to=20us")
    browser.click(at_depth(browser, "#timeline", 0.5, 0))
    facts = browser.facts("#selected")
    assert facts["Duration"] == "at least 10.0 µs" and facts["later"] == "the window ends inside it"
    assert "Source" not in facts


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_crowded_marks_do_not_look_like_time_off_a_core(page, scheme):
    write_timed("+request 90000 -")
    colors = "['lock', 'memory', 'log'].map((category) => noteColor({ category, rank: 1 }))"
    browser = page(scheme=scheme)
    assert not {"", browser.evaluate("look.theme.dim")} & set(browser.evaluate(colors))
