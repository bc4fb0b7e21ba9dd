"""Where two features meet, the tree is still the true one. See tests/programs/trees."""

from harness import dump, run
from tracing import traced_case, tree_of, unsanitized

pytestmark = unsanitized


def flagged():
    return {event["name"]: event["flags"] for event in dump() if event.get("flags")}


def test_a_back_end_follows_a_jump_from_a_signal_stack():
    assert run(traced_case("gcc", "trees/backend_signal_stack.c")).stdout.splitlines() == [
        "enter worker",
        "  enter catcher",
        "    enter handler",
        "    exit handler",
        "    enter after",
        "    exit after",
        "  exit catcher",
        "exit worker",
    ]


def test_each_fiber_keeps_its_own_deferred_exit():
    tree = tree_of(traced_case("gcc", "trees/fiber_hidden_tail.c"), REC_FILTER="-hidden")
    calls = {path.split("fiber;")[1]: n for path, n in tree.items() if "fiber;" in path}
    assert calls == {"body": 2, "body;outer": 2, "body;after": 2} and flagged() == {}
