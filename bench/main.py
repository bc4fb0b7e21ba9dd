"""Measures librec. Exits with 2 if a program fails or a recording's count is wrong."""

import argparse
import fnmatch
import signal
import sys
import time
from dataclasses import replace

from bench.machine import describe
from bench.publish import publish
from bench.rows import Failure, Row, Table, begin_round
from bench.tables import args, decode, flight, functions, large, locks, peers, plain, probe, redis
from bench.tables import sched, soak, threads, truth, values, view

QUICK_ROUNDS = 3
TABLES = [
    probe.TABLE,
    values.TABLE,
    *functions.TABLES,
    redis.TABLE,
    truth.TABLE,
    decode.TABLE,
    large.TABLE,
    view.TABLE,
    threads.TABLE,
    flight.TABLE,
    peers.TABLE,
    plain.TABLE,
    locks.TABLE,
    sched.TABLE,
    args.TABLE,
    *soak.TABLES,
]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="NAME", action="append", help="a table, a row or a glob; may be repeated")
    add("--list", action="store_true", help="print the names of all rows, and measure nothing")
    add("--rounds", metavar="N", type=int, help="measure each row N times")
    add(
        "--long", action="store_true", help="add two programs, a billion events, threads and flight"
    )
    add("--peers", action="store_true", help="add uftrace, LTTng-UST, XRay and perf")
    add("--soak", action="store_true", help="add two runs of Redis that take 20 minutes each")
    add("--write", action="store_true", help="put each whole table into docs/performance.md")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for pattern in options.only or []:
        if not any(matching(table, [pattern]).rows for table in TABLES):
            parser.error(f"no table or row is named {pattern}; --list prints the names")
    return options


def matching(table: Table, patterns: list[str]) -> Table:
    def wanted(name: str) -> bool:
        return any(p == table.name or fnmatch.fnmatchcase(name, p) for p in patterns)

    return replace(table, rows=[row for row in table.rows if wanted(f"{table.name}.{row.name}")])


def choose(options: argparse.Namespace) -> list[Table]:
    if options.only:
        return [chosen for table in TABLES if (chosen := matching(table, options.only)).rows]
    return [table for table in TABLES if not table.flag or getattr(options, table.flag)]


def rounds_of(row: Row, options: argparse.Namespace) -> int:
    if options.rounds:
        return int(options.rounds)
    return row.rounds if options.long or options.only else min(row.rounds, QUICK_ROUNDS)


def measure(table: Table, options: argparse.Namespace) -> None:
    for number in range(max(rounds_of(row, options) for row in table.rows)):
        begin_round()
        for row in table.rows:
            if row.failure or number >= rounds_of(row, options):
                continue
            try:
                row.samples.append(row.measure())
            except Failure as failure:
                row.failure = str(failure)


def show(table: Table) -> None:
    lines = [[f"{table.name}.{row.name}", row.title, *row.cells()] for row in table.rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    for line in lines:
        print("  " + "  ".join(map(str.ljust, line, widths)).rstrip(), flush=True)
    for failure in sorted({row.failure for row in table.rows} - {""}):
        print(f"scripts/bench: {failure}", file=sys.stderr)


def main() -> int:
    options, began = parse(), time.monotonic()
    if options.list:
        for table in TABLES:
            for row in table.rows:
                print(f"{table.name + '.' + row.name:28}{row.title}")
        return 0
    # An exit removes the traces, which a death by signal would leave.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    tables = choose(options)
    print(f"{describe()}. Each row gives the median, the range and the target.")
    for table in tables:
        print(f"\n{table.title}", flush=True)
        measure(table, options)
        show(table)
        if options.write and table in TABLES and not any(row.failure for row in table.rows):
            publish(table)
        elif options.write:
            print(f"scripts/bench: {table.name} is not whole, so not written", file=sys.stderr)
    print(f"\nThat took {time.monotonic() - began:.0f} s.")
    return 2 if any(row.failure for table in tables for row in table.rows) else 0


if __name__ == "__main__":
    sys.exit(main())
