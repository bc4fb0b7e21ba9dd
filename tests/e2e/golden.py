"""The golden traces, and what rectrace says of each. `scripts/freeze` runs this file to write the
latter down."""

import hashlib

from harness import ROOT, rectrace

FOLDER = ROOT / "tests" / "golden"
COMMANDS = {
    "valid": ["info", "dump --source", "export --format folded --depth 20"],
    "invalid": ["dump"],
}
LINES_KEPT = 60


def traces(kind):
    """Descendants are read with their ancestor."""
    return sorted(path for path in (FOLDER / kind).glob("*.rtrace") if "." not in path.stem)


def abridged(text):
    lines = text.splitlines(keepends=True)
    if len(lines) <= LINES_KEPT:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()
    cut = f"[{len(lines)} lines in all, with SHA-256 {digest}]\n"
    return "".join([*lines[: LINES_KEPT // 4], cut, *lines[-LINES_KEPT // 4 :]])


def transcript(path):
    text = ""
    for command in COMMANDS[path.parent.name]:
        done = rectrace(*command.split(), path.name, cwd=path.parent, status=None, waits=True)
        text += f"$ rectrace {command} {path.name}\n{abridged(done.stdout)}{done.stderr}"
        text += f"[status {done.returncode}]\n"
    return text


if __name__ == "__main__":
    for trace in traces("valid") + traces("invalid"):
        trace.with_suffix(".txt").write_text(transcript(trace))
