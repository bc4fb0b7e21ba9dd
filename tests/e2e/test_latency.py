"""The walk-through of docs/latency.md."""

import re
from pathlib import Path

from harness import BUILD, as_json, rectrace
from instrumenting import instrument, needs_instrumenting

pytestmark = needs_instrumenting

SNAPSHOT = "server-snapshot-1.rtrace"
STALLED = ["request", "store", "journal_append", "compact"]


def test_the_trigger_catches_the_stall_and_explain_names_it_first():
    # The stall is far longer than anything that a loaded machine adds.
    flags = "-o server.rtrace --sched --locks --keep 16M --trigger request>1500ms"
    assert instrument(flags, BUILD / "examples" / "server", 8000, 2000).stdout
    assert [path.name for path in Path().glob("*snapshot*")] == [SNAPSHOT]

    found = as_json("slowest", SNAPSHOT, "request", "--explain")
    first, *others = found["paths"]
    assert first["path"] == STALLED and all(first["extra_ns"] > row["extra_ns"] for row in others)
    slow = [call for call in found["instances"] if call["total_ns"] > 1_500_000_000]
    assert found["trigger"] in [call["full_id"] for call in slow] and not found["all_traffic"]
    assert "p99* " in rectrace("slowest", SNAPSHOT, "request").stdout
    hint = re.search(
        "Next: rectrace (tree .*)", rectrace("slowest", SNAPSHOT, "request", "--explain").stdout
    )
    assert "compacting" in rectrace(*hint[1].split()).stdout

    threads = as_json("stacks", SNAPSHOT, "--during", found["trigger"])["threads"]
    longest = [thread["stacks"][0] for thread in threads]
    assert [stack["path"] for stack in longest if stack["holding"] == "table_lock"] == [STALLED]
    assert sum(stack["waiting_for"] == "table_lock" for stack in longest) >= len(slow) - 1

    (table,) = as_json("report", SNAPSHOT)["locks"]
    (writer,) = (holder for holder in table["holders"] if holder["path"] == STALLED[:2])
    assert writer["max_hold_ns"] >= 2_000_000_000
    assert "snapshot" in rectrace("report", SNAPSHOT, "--fail-if=request.max>1s", status=1).stderr

    both = rectrace("report", SNAPSHOT, "server.rtrace")
    same = Path(SNAPSHOT).stat().st_size == Path("server.rtrace").stat().st_size
    assert same or f"{SNAPSHOT} is left out" in both.stderr
