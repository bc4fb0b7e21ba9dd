"""What scripts/combinations runs: COUNT FIRST_SEED [FOLDER]."""

import collections
import os
import sys
import tempfile
from pathlib import Path

from .runner import run_seeds


def main(count, first, keep=None):
    for name in [name for name in os.environ if name.startswith("REC_")]:
        del os.environ[name]
    tally, seeds = collections.Counter(), range(int(first), int(first) + int(count))
    with tempfile.TemporaryDirectory(prefix="librec-combinations-") as scratch:
        for _, fault, lacks in run_seeds(seeds, Path(keep or scratch).resolve()):
            tally.update(["failed"] if fault else lacks)
            if fault:
                print(fault, end="\n\n", flush=True)
    print(
        f"{count} runs, {tally['failed']} failed. Of the others, {tally['muted']} muted a function,"
        f" {tally['lost']} dropped events and {tally['not_kept']} wrote over their oldest."
        f" {tally['estimated']} estimated times, and {tally['excused']} kept a span open that a"
        " jump had left."
    )
    if keep:
        print(f"The files are in {keep}. Each file named `commands` has what was run beside it.")
    elif tally["failed"]:
        print("`scripts/combinations replay SEED` runs one again, and keeps its files.")
    return 1 if tally["failed"] else 0


sys.exit(main(*sys.argv[1:]))
