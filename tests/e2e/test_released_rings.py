"""What a release's killed process left still recovers. tests/golden/record-rings.sh makes it."""

from pathlib import Path

import pytest
from golden import FOLDER
from harness import ROOT, dump, info, rectrace, run

pytestmark = pytest.mark.sanitized
LEFT = sorted(FOLDER.glob("rings/*/*.tar.zst"))


@pytest.fixture(params=LEFT, ids=lambda path: f"{path.parent.name}-{path.name.split('.')[0]}")
def requests(request):
    """Unpacks a trace and its rings, and gives the number of requests that the process served."""
    run("tar", "--no-same-owner", "-xf", request.param)
    return int(request.param.name.split(".")[0].split("-")[1])


def check_whole(requests):
    events = dump()
    numbers = [event["value"] for event in events if event["event"] == "span.attr"]
    still_open = {event["name"] for event in events if "open" in event.get("flags", [])}
    assert numbers == list(range(numbers[0], requests + 1)) and len(numbers) >= 300
    assert (numbers[0] > 1) == (requests > 300), "only the long runs forget"
    assert still_open == {"main", "serve", "last", "idle", "job", "step"}
    assert [event["message"] for event in events if "message" in event] == ["dying of SIGKILL"]
    assert info()["lost"] == 0


def test_every_release_has_left_rings():
    current = rectrace("--version").stdout.split()[1]
    releases = {path.name for path in (ROOT / "tests" / "releases").iterdir()} - {current}
    assert releases and releases <= {path.parent.name for path in LEFT}


def test_they_are_read_where_they_lie(requests):
    check_whole(requests)


def test_recover_adds_them_to_the_trace(requests):
    rectrace("recover")
    assert not list(Path().glob("*.rings"))
    check_whole(requests)


def test_without_them_the_last_events_are_missing(requests):
    next(Path().glob("*.rings")).unlink()
    assert "dying of" not in rectrace("dump", status=None).stdout
