"""Debian's own stripped programs do real work with every module instrumented."""

import random
import sys
from pathlib import Path

import pytest
from faults import need
from harness import info, paths, record, rectrace, report, run
from instrumenting import instrument, instrumented, needs_instrumenting, plain, skipped
from tracing import DUKTAPE, without

pytestmark = [pytest.mark.slow, *needs_instrumenting]

SQL = """create table t(a integer primary key, b text, c real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)
insert into t select i, printf('row %d', i * 7919 % 1000), i / 3.0 from n;
create index by_b on t(b);
select b, count(*), round(avg(c), 2) from t group by b order by 2 desc, 1 limit 20;
select json_group_array(a) from t where b like '%99%' and a < 500;
select nothing from nowhere;
"""
PYTHON = """import decimal, json, re, sqlite3, threading, zlib
def work(n):
    try:
        text = json.dumps({i: re.sub("1+", "x", str(i)) for i in range(n)})
        print(zlib.crc32(text.encode()), 1 // 0)
    except ZeroDivisionError as error:
        row = sqlite3.connect(":memory:").execute("select 2").fetchone()
        print(error, decimal.Decimal(n).sqrt(), row)
for n in 10, 2000:
    thread = threading.Thread(target=work, args=(n,)); thread.start(); thread.join()
raise SystemExit(3)
"""
BASH = """f() { (($1 < 2)) && return $1; f $(($1 - 1)); local a=$?
f $(($1 - 2)); return $((a + $?)); }
f 11; echo $?; trap 'echo trapped' USR1; kill -USR1 $$
for word in $(printf '%s\\n' c a b | sort); do echo "${word^^}"; done
(eval 'if then') 2>/dev/null || echo "syntax $?"; exit 4
"""
GDB = ["-nx", "-batch", "-ex", "info line tails", "-ex", "ptype main", "-ex", "print nowhere"]
GDB += ["-ex", "disassemble middle", "-ex", "print sizeof(long) * 3"]


def work(name):
    if name == "xz":
        dice = random.Random(1)
        Path("text").write_text(" ".join(str(dice.randrange(999)) for _ in range(30000)))
    return {
        "sqlite3": lambda: ["sqlite3", ":memory:", SQL],
        "python": lambda: [sys.executable, "-c", PYTHON],
        "bash": lambda: ["bash", "-c", BASH],
        "xz": lambda: ["xz", "-T2", "--block-size=32K", "-c", "text"],
        "gdb": lambda: ["gdb", *GDB, plain("functions/shapes.c")],
    }[name]()


def without_own_lines(text):
    return [line for line in text.splitlines() if not line.startswith("rectrace: ")]


@pytest.mark.parametrize("name", ["sqlite3", "python", "bash", "xz", "gdb"])
def test_output_is_unchanged_and_enters_balance_exits(name):
    command = work(name)
    need(command[0])
    untraced = run(*command, status=None)
    traced = instrument("--instrument all --libcalls", *command, status=untraced.returncode)
    assert len(untraced.stdout) > 20 and traced.stdout == untraced.stdout
    assert without_own_lines(traced.stderr) == untraced.stderr.splitlines()

    (program,) = [row for file, row in instrumented().items() if file.startswith(name)]
    assert program["traced"] >= 0.85 * program["functions"] > 50
    assert [row for row in instrumented().values() if row["refusal"]] == []
    assert info()["lost"] == 0 and info()["events"] > 100000
    assert "rec.stray" not in rectrace("report").stderr
    rows = report().values()
    # exit() leaves its callers open, in each process. Only bash and gdb jump or throw.
    assert sum(row["open"] for row in rows) <= 30 * len(info()["traces"])
    assert any(row["unwound"] for row in rows) == (name in ("bash", "gdb"))


def test_plain_duktape_gives_the_tree_of_the_rebuilt_one():
    script = Path("one-round.js")
    script.write_text((DUKTAPE / "work.js").read_text().replace("round < 3", "round < 1"))
    sources = ["-O2", "-I/usr/share/duktape", DUKTAPE / "engine.c", DUKTAPE / "host.c", "-lm"]
    rectrace("cc", "gcc", *sources, "-o", "rebuilt", timeout=900)
    run("gcc", "-fno-partial-inlining", "-fno-ipa-icf", *sources, "-o", "plain", timeout=900)

    output = instrument("--instrument main", "./plain", script).stdout
    tree, left_alone = paths(), skipped()
    assert len(left_alone) < 0.1 * instrumented()["plain"]["functions"]
    assert record("./rebuilt", script).stdout == output and sum(tree.values()) > 5e6
    assert tree == without(paths(), *left_alone)
