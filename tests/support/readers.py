"""Finds the real readers of exports. A missing one skips the test, or fails it if CI=true."""

import os
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "librec"


def need(path, what):
    """Returns `path`, if there is such a file. `what` says how to get it."""
    if path and Path(path).exists():
        return Path(path)
    if os.environ.get("CI") == "true":
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def reader(name):
    """The folder of a reader that scripts/readers installs."""
    return need(CACHE / "readers" / name / ".installed", f"`scripts/readers {name}`").parent
