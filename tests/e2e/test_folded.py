import collections
import subprocess
from pathlib import Path

import pytest
from harness import info, rectrace, report
from scripts import COMPILER, ODD_NAMES, ODD_SCRIPT, calls_of, random_script, recursion

pytest_plugins = ["commands"]

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def folded(cli, *flags):
    pairs = [line.rsplit(" ", 1) for line in cli.lines("export", "--format", "folded", *flags)]
    return {tuple(stack.split(";")): int(weight) for stack, weight in pairs}


def test_weights_equal_those_of_the_script(cli):
    steps = random_script(6, calls=3000)
    cli.record(steps)
    self_times = collections.Counter()
    for call in calls_of(steps):
        self_times[call.path] += call.self
    assert folded(cli) == self_times
    assert folded(cli, "--weight", "calls") == collections.Counter(c.path for c in calls_of(steps))


def test_threads_merge_and_open_spans_count(cli):
    cli.record("{worker +a +b - - } +a +b x0")
    assert folded(cli, "--weight=calls") == {("a",): 2, ("a", "b"): 2}


def test_very_deep_recursion_is_folded_with_a_warning(cli):
    cli.record(recursion(["f"], 100_000))
    weights = folded(cli, "--weight=calls")
    assert (sum(weights.values()), max(map(len, weights))) == (100_000, 2048)
    assert "deeper than 2048" in rectrace("export", "-o", "deep.folded").stderr


def test_odd_names_keep_their_depth(cli):
    cli.record(ODD_SCRIPT)
    assert sorted(map(len, folded(cli))) == [1] + [2] * len(ODD_NAMES)


@pytest.mark.skipif(not FLAMEGRAPH.exists(), reason="needs libdevel-nytprof-perl")
def test_flamegraph_finds_the_total_of_the_report(cli):
    cli.record(ODD_SCRIPT)
    rectrace("export", "-o", "odd.folded")
    drawn = subprocess.run(["perl", FLAMEGRAPH, "odd.folded"], capture_output=True)
    assert drawn.stderr == b""
    assert b"all (%d samples" % report()["outer"]["total_ticks"] in drawn.stdout


def test_the_format_must_be_known_and_the_trace_is_kept(cli):
    cli.record(COMPILER)
    assert "--format" in rectrace("export", "-o", "out.what", status=2).stderr
    assert "folded" in rectrace("export", "--format", "what", status=2).stderr
    refused = rectrace("export", "--format", "folded", "-o", "trace.rtrace", status=2)
    assert "overwrite" in refused.stderr
    assert info()["events"] == 12
