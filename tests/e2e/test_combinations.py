"""Generated programs give their true trees under every pair of features. See tests/combinations."""

import re
import sys

import pytest
from faults import need
from harness import ROOT, run
from tracing import unsanitized

sys.path.append(str(ROOT / "tests"))
from combinations import compare, emit, factors, runner, truth  # noqa: E402
from combinations.compare import Node, Recorded  # noqa: E402

# .ci/run has a whole round, by scripts/combinations.
QUICK_BUILDS = 4


@unsanitized
@pytest.mark.parametrize("number", range(QUICK_BUILDS))
def test_output_status_and_tree_are_the_true_ones(number, tmp_path):
    need("mold")
    seeds = range(number * factors.RUNS_PER_BUILD, (number + 1) * factors.RUNS_PER_BUILD)
    faults = [fault for _, fault, _ in runner.run_seeds(seeds, tmp_path / "files") if fault]
    assert not faults, "\n".join([*faults, "`scripts/combinations replay SEED` runs one again"])


def test_a_round_covers_every_possible_pair():
    choices = [factors.choice_of(seed) for seed in range(factors.RUNS_PER_ROUND)]
    assert all(map(factors.is_possible, choices))
    assert set().union(*map(factors.pairs_of, choices)) == factors.all_pairs()
    assert f"scripts/combinations {factors.RUNS_PER_ROUND}\n" in (ROOT / ".ci" / "run").read_text()


def test_gcc_makes_the_tail_calls_jumps(tmp_path):
    choice = {"compiler": "gcc", "language": "c", "library": "off", "level": "O2"}
    choice["hooks"] = "rebuilt"
    runner.build(program := truth.draw(1, cxx=False), choice, tmp_path, "traced")
    jumps = set(re.findall(r"\tjmp +(?:\w+ <|)(\*%|\w+)", run("objdump", "-d", "traced").stdout))
    assert {"qsort", "bsearch", "raise", "*%"} <= jumps
    tails = [emit.tail_of(function) for function in program.functions]
    assert jumps & {tail.targets[0].name for tail in tails if tail and tail.kind == "call"}


def tree(text):
    """From "a(b c:unwound) d"."""
    stack = [Node("main")]
    for word in re.findall(r"[()]|[\w:-]+", text):
        if word == "(":
            stack.append(stack[-1].children[-1])
        elif word == ")":
            stack.pop()
        else:
            name, *flags = word.split(":")
            stack[-1].children.append(Node(name, set(flags)))
    return stack[0]


TRUE = "a(b(c) d:unwound) e(c)"


@pytest.mark.parametrize(
    "text, says",
    [
        (TRUE, {}),
        ("a(c d:unwound) e(c)", {"muted": {"b"}}),
        ("a(d:unwound) e(c)", {"lost": 4}),
        ("a:earlier(d:unwound) e(c)", {"not_kept": 5}),
        ("a:exit-lost(b:exit-lost) ?:unknown:open(d:unwound e(c))", {"lost": 2}),
    ],
)
def test_a_tree_that_says_what_it_lacks_is_accepted(text, says):
    assert compare.fault(Recorded(tree(text), **says), tree(TRUE)) is None


@pytest.mark.parametrize(
    "text, says",
    [
        ("a(b c d:unwound) e(c)", {}),
        ("a(b c d:unwound) e(c)", {"muted": {"b"}}),
        ("a(c d:unwound) e(c)", {"lost": 2}),
        ("a(b d:unwound) e(c)", {}),
        ("a(b d:unwound) e(c)", {"muted": {"b"}}),
        ("a(d:unwound) e(c)", {"lost": 2}),
        ("a(b(c) d:unwound) e", {"not_kept": 2}),
        ("a(d:unwound b(c)) e(c)", {}),
        ("a(b(c) d) e(c)", {}),
        ("a:exit-lost(b:exit-lost) ?:unknown:open(e(c) d:unwound)", {"lost": 2}),
        ("a(b(c) d:unwound) e(c c)", {}),
    ],
)
def test_a_wrong_tree_is_refused(text, says):
    assert compare.fault(Recorded(tree(text), **says), tree(TRUE))
