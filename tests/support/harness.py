"""Builds test programs against the build tree, and runs them and rectrace."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LIBREC_BUILD", ROOT / "build")).resolve()
PROGRAMS = ROOT / "tests" / "programs"
RECTRACE = BUILD / "decode" / "rectrace"
LIBDIR = BUILD / "librec"
INCLUDE = ["-I", str(ROOT / "include")]
WAIT_NOTICE = "the recorder held threads up"
LINK_SHARED = [f"-L{LIBDIR}", "-lrec", f"-Wl,-rpath,{LIBDIR}", "-pthread"]
LINK_STATIC = [str(LIBDIR / "librec.a"), "-lurcu-bp", "-pthread"]

# No test may ask the developer's own servers for a debug file.
os.environ.pop("DEBUGINFOD_URLS", None)


def _sanitizer():
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    value = next(option["value"] for option in options if option["name"] == "b_sanitize")
    value = ",".join(value) if isinstance(value, list) else value
    return "" if value == "none" else value


# What the build tree was configured with. Programs that link it need the same.
SANITIZER = _sanitizer()
SANITIZE = [f"-fsanitize={SANITIZER}"] if SANITIZER else []


def run(*command, env=None, status=0, timeout=120, **options):
    """Runs a command with `env` added. Its exit status must be `status`, unless that is None."""
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    done = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        timeout=timeout,
        encoding="utf-8",
        errors="surrogateescape",
        **options,
    )
    assert status is None or done.returncode == status, f"{command}: {done}"
    return done


def without_waits(output):
    try:
        document = json.loads(output)
        document["marks"] = [mark for mark in document["marks"] if mark["event"] != "rec.wait"]
        return json.dumps(document) + "\n"
    except (ValueError, KeyError, TypeError):
        return re.sub(r"(?m)^.*rec\.wait.*wait_ns.*\n", "", output)


def rectrace(*arguments, waits=False, **options):
    """A busy machine can hold any thread up, so what says so is left out unless `waits` is set."""
    done = run(RECTRACE, *arguments, **options)
    if done.stderr and not waits:
        done.stderr = re.sub(f"(?m)^rectrace: {WAIT_NOTICE}.*\n", "", done.stderr)
    if done.stdout and not waits and "rec.wait" in done.stdout:
        done.stdout = without_waits(done.stdout)
    return done


def record(*command, env=None, **options):
    """Runs a program with REC_OUTPUT=trace.rtrace and REC_FULL=wait, unless `env` has others."""
    settings = {"REC_OUTPUT": "trace.rtrace", "REC_FULL": "wait", **(env or {})}
    return run(*command, env=settings, **options)


def lines(*arguments):
    return rectrace(*arguments).stdout.splitlines()


def as_json(*arguments):
    return json.loads(rectrace(*arguments, "--json").stdout)


def info(*arguments):
    return json.loads(rectrace("info", "--json", *arguments).stdout)


def report(*arguments):
    """The rows of the report, by name."""
    spans = json.loads(rectrace("report", "--json", *arguments).stdout)["spans"]
    return {span["name"]: span for span in spans}


def dump(*arguments, **options):
    text = rectrace("dump", "--json", *arguments, **options).stdout
    return [json.loads(line) for line in text.splitlines()]


def paths(*arguments):
    """Calls by call path: {"main;parse": 2}."""
    text = rectrace("export", "--format", "folded", "--weight", "calls", *arguments).stdout
    return {path: int(calls) for path, calls in (line.rsplit(" ", 1) for line in text.splitlines())}
