import random
from pathlib import Path

import pytest
from choices import diff
from harness import rectrace
from scripts import COMPILER, ODD_SCRIPT, random_script

pytest_plugins = ["commands"]


@pytest.fixture
def pair(cli):
    def record_both(first, second, flags=(), status=0):
        cli.record(first, "-o", "a.rtrace")
        cli.record(second, "-o", "b.rtrace", *flags, status=status)
        return "a.rtrace", "b.rtrace"

    return record_both


def firsts(difference):
    return [(m["kind"], m.get("name")) for m in (difference[side]["next"][0] for side in "ab")]


def names(moves):
    return [move["name"] for move in moves]


def test_equal_runs_are_the_same_whatever_the_clock(cli):
    cli.record(COMPILER, "-o", "a.rtrace")
    cli.record(COMPILER, "-o", "b.rtrace", clock="auto")
    assert cli.lines("diff", "a.rtrace", "b.rtrace") == [
        "The runs are the same: 6 calls in 1 thread."
    ]


def test_the_first_divergence_has_its_context(pair):
    traces = pair("+main +a +x - - +b +c - +d - - -", "+main +a +x - - +b +c - - +e - -")
    (found,) = diff(*traces, "--context", "3")["differences"]
    assert found["agreed"] == 5 and names(found["stack"]) == ["main", "b"]
    assert [(m["name"], m["depth"]) for m in found["before"]] == [("x", 3), ("b", 2), ("c", 3)]
    assert firsts(found) == [("call", "d"), ("return", "b")]
    assert names(found["b"]["next"]) == ["b", "e"]
    text = rectrace("diff", *traces, status=1).stdout
    assert "after 5 equal calls" in text and "(returns from b)" in text


def end_of(steps, start):
    depth = 0
    for at in range(start, len(steps)):
        depth += -1 if steps[at] == "-" else 1
        if not depth:
            return at + 1


def stack_at(steps, at):
    stack = []
    for step in steps[:at]:
        stack = stack[:-1] if step == "-" else stack + [step[1:]]
    return stack


@pytest.mark.parametrize("edit", ["insert", "remove", "rename"])
@pytest.mark.parametrize("seed", range(12))
def test_one_edit_anywhere_is_found_exactly(pair, edit, seed):
    rng = random.Random(f"{edit}{seed}")
    steps = random_script(seed, rng.choice([3, 40, 3000]), names=rng.choice(["a", "ab", "abcdef"]))
    at = rng.choice([at for at, step in enumerate(steps) if step != "-"])
    size = (end_of(steps, at) - at) // 2
    marked = steps[:at] + ["+odd"] + steps[at + 1 :]
    if edit == "insert":
        at = rng.randrange(len(steps) + 1)
        a, b, calls = steps, steps[:at] + ["+odd", "-"] + steps[at:], (0, 1)
    elif edit == "remove":
        a, b, calls = marked, steps[:at] + steps[end_of(steps, at) :], (size, 0)
    else:
        a, b, calls = steps, marked, (size, size)

    result = diff("--all", *pair(a, b))
    (found,) = result["differences"]
    assert found["agreed"] == sum(step != "-" for step in steps[:at])
    assert names(found["stack"]) == stack_at(steps, at)
    assert ("call", "odd") in firsts(found)
    assert (found["a"]["calls"], found["b"]["calls"]) == calls
    assert result["calls"] == len(a) // 2 - calls[0]


@pytest.mark.parametrize("seed", range(6))
def test_every_call_of_unrelated_runs_is_equal_or_skipped(pair, seed):
    scripts = [random_script(2 * seed + side, 2000, names="abc") for side in (0, 1)]
    result = diff("--all", "--limit=10000", *pair(*scripts))
    for side in "ab":
        assert result["calls"] + sum(d[side]["calls"] for d in result["differences"]) == 2000


def test_all_lists_each_difference_up_to_the_limit(pair):
    def script(odd):
        return f"+main {f'+turn +a - {odd} +b - - ' * 7} -"

    traces = pair(script(""), script("+odd -"))
    result = diff("--all", *traces)
    assert [found["agreed"] for found in result["differences"]] == list(range(3, 22, 3))
    assert not result["more"] and all(found["rejoins"] for found in result["differences"])
    assert not diff("--all", "--limit=7", *traces)["more"]
    result = diff("--all", "--limit=6", *traces)
    assert result["more"] and len(result["differences"]) == 6


@pytest.mark.parametrize("shape", ["+big {} -", "{}"])
def test_runs_rejoin_after_a_detour_longer_than_the_lookahead(pair, shape):
    detour = shape.format("+x - " * 300_000)
    result = diff("--all", *pair("+m +a - +b - +c - +d - -", f"+m +a - {detour} +b - +c - +d - -"))
    (found,) = result["differences"]
    assert (found["a"]["calls"], found["b"]["calls"]) == (0, detour.count("+"))


def test_hide_focus_and_depth_remove_noise(pair):
    traces = pair("+m +log +w - - +p +q - - -", "+m +p +log +v - - +q - - +gc - -")
    diff(*traces)
    diff("--hide", "log,gc", *traces)
    result = rectrace("diff", "--hide", "log/**", "--hide", "gc", *traces)
    assert "3 calls" in result.stdout and result.stderr == ""
    assert diff("--focus", "q", *traces, status=0)["calls"] == 1
    assert diff("--depth", "1", *traces, status=0)["calls"] == 1
    assert firsts(diff("--focus", "gc", *traces)["differences"][0])[1] == ("call", "gc")


def test_threads_pair_by_name_and_then_in_order(pair):
    one, two, three = "{io +r - }", "{w +a - }", "{w +b - }"
    assert diff(*pair(f"{one} {two} {three}", f"{two} {three} {one}"), status=0)["threads"] == 3
    assert diff(*pair(f"{two} {three}", f"{three} {two}"))["different_threads"] == 2
    (found,) = diff(*pair(two, f"{one} {two}"))["differences"]
    assert found["a"]["thread"] is None and firsts(found)[1] == ("call", "r")


def test_the_earliest_thread_to_differ_comes_first(cli):
    cli.record("+m {w +a - } +x - -", "-o", "a.rtrace", clock="auto")
    cli.record("+m {w +b - } +y - -", "-o", "b.rtrace", clock="auto")
    (found,) = diff("a.rtrace", "b.rtrace")["differences"]
    assert firsts(found) == [("call", "a"), ("call", "b")]


def test_processes_pair_by_command(cli):
    for name in "one", "two":
        cli.scripted(f"+{name} -")
        Path("script").rename(name)
    for trace, order in ("a.rtrace", ["one", "two"]), ("b.rtrace", ["two", "one"]):
        line = "; ".join(f"{cli.program} {name}" for name in order)
        rectrace("record", "-o", trace, "sh", "-c", line + "; true")
    assert diff("a.rtrace", "b.rtrace", status=0)["calls"] == 2


def test_a_crash_is_a_difference(pair):
    traces = pair("+m +a - +b - -", "+m +a - k9", status=None)
    assert firsts(diff(*traces)["differences"][0]) == [("call", "b"), ("end", None)]
    assert "killed by SIGKILL" in rectrace("diff", *traces, status=1).stdout


@pytest.mark.parametrize(
    "flags, reason",
    [(["--filter=-b"], "B with the filter '-b'"), (["--sample=2"], "sample of 1 in 2")],
)
def test_runs_that_recorded_different_things_cannot_be_told(pair, flags, reason):
    result = rectrace("diff", *pair("+a - +b - " * 4, "+a - +b - " * 4, flags), status=2)
    assert result.stdout.startswith("Cannot tell") and reason in result.stdout


@pytest.mark.parametrize("clock", ["auto", "logical"])
def test_equal_filters_compare(cli, clock):
    cli.record("+a - +b -", "-o", "a.rtrace", "--filter=-b", clock=clock)
    cli.record("+a -", "-o", "b.rtrace", "--filter=-b", clock=clock)
    assert diff("a.rtrace", "b.rtrace", status=0)["calls"] == 1


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("harm", ["cut", "damaged"])
def test_a_missing_part_is_never_a_difference(pair, harm, share):
    steps = random_script(1, calls=100_000)
    a, b = pair(steps, steps)
    data = bytearray(Path(b).read_bytes())
    at = int(len(data) * share)
    data[at] ^= 255
    Path(b).write_bytes(data[:at] if harm == "cut" else data)
    result = diff(a, b, status=2)
    assert result["result"] == "unknown" and not result["differences"]
    assert any(f"B is {harm}" in doubt for doubt in result["doubts"])


def test_a_difference_before_a_missing_part_stands(pair):
    steps = random_script(1, calls=100_000)
    a, b = pair(steps, ["+odd", "-"] + steps)
    Path(b).write_bytes(Path(b).read_bytes()[:-200])
    assert diff(a, b)["differences"][0]["agreed"] == 0
    assert diff("--all", a, b)["doubts"]


def test_nothing_recorded_is_not_sameness(pair):
    assert "neither run" in rectrace("diff", *pair("s1", "s1"), status=2).stdout


def test_a_deep_stack_is_shown_by_its_innermost_frames(pair):
    traces = pair("+r " * 50_000 + "+a - " + "- " * 50_000, "+r " * 50_000 + "- " * 50_000)
    assert diff(*traces)["differences"][0]["depth"] == 50_000
    assert "(49,984 outer frames)" in rectrace("diff", *traces, status=1).stdout


def test_odd_names_stay_text(pair):
    traces = pair(ODD_SCRIPT, ODD_SCRIPT[:-1] + [b"+\x1b[2J", b"-", b"-"])
    for flags in ["--context=20"], ["--json"], ["--stats", "--by=path"]:
        text = rectrace("diff", *flags, *traces, status=None).stdout
        assert "[2J" in text and text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "line, message",
    [
        ("a.rtrace", "two traces"),
        ("a.rtrace none.rtrace", "no trace at none.rtrace"),
        ("--min 2 a.rtrace b.rtrace", "only with --stats"),
        ("--by path a.rtrace b.rtrace", "go with --stats"),
        ("--lines a.rtrace b.rtrace", "rectrace cc --lines"),
        ("--stats --fail-if mian.calls>1 a.rtrace b.rtrace", "did you mean 'main'"),
    ],
)
def test_a_mistake_is_named(pair, line, message):
    pair(COMPILER, COMPILER)
    assert message in rectrace("diff", *line.split(), status=2).stderr


OLD, NEW = "+m +p +x - - +x - +old - -", "+m +p +x - +x - +x - - +x - +new - -"


def test_stats_set_figures_side_by_side(pair):
    traces = pair(OLD, NEW)
    rows = {row["name"]: row for row in diff("--stats", *traces, status=0)["spans"]}
    assert [rows["x"][side]["calls"] for side in "ab"] == [2, 4]
    assert [(rows["p"][s]["self_ticks"], rows["p"][s]["total_ticks"]) for s in "ab"] == [
        (2, 3),
        (4, 7),
    ]
    assert rows["old"]["b"] is None and rows["new"]["a"] is None
    both, only_a, only_b, _ = rectrace("diff", "--stats", *traces).stdout.split("\n\n")
    assert "+133.3%" in both and only_a.endswith(" old") and only_b.endswith(" new")

    rows = {row["folded"]: row for row in diff("--stats", "--by=path", *traces, status=0)["spans"]}
    assert [rows[path][s]["calls"] for path in ("m;p;x", "m;x") for s in "ab"] == [1, 3, 1, 1]


@pytest.mark.parametrize(
    "limit, status",
    [
        ("x.calls>1", 1),
        ("x.calls>2", 0),
        ("x.calls>=100%", 1),
        ("x.calls>100%", 0),
        ("p.total>133%", 1),
        ("p.max>134%", 0),
        ("new.calls>0", 1),
        ("*.calls<0", 1),
    ],
)
def test_fail_if_limits_the_growth(pair, limit, status):
    result = rectrace("diff", "--stats", "--fail-if", limit, *pair(OLD, NEW), status=status)
    assert (f"failed {limit}" in result.stderr) == bool(status)


def test_fail_if_does_not_pass_figures_that_do_not_compare(pair):
    traces = pair(OLD, NEW, ["--filter=-x"])
    assert "filter" in rectrace("diff", "--stats", "--fail-if=x.calls>0", *traces, status=2).stderr
