"""Runs inside gdb. Stops once at each entry of places.json, and writes gdb.json."""

import json
from pathlib import Path

import gdb

seen = {}


def plain(value):
    """In the form that `rectrace dump --json` has, or None."""
    kind = value.type.strip_typedefs()
    if value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_PTR:
        if kind.target().strip_typedefs().unqualified().name != "char":
            return hex(int(value))
        return value.string("latin-1") if int(value) else "(null)"
    if kind.code == gdb.TYPE_CODE_FLT:
        return float(value)
    if kind.code == gdb.TYPE_CODE_ENUM:
        return str(value)
    return int(value) if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL) else None


class Stop(gdb.Breakpoint):
    def stop(self):
        frame = gdb.newest_frame()
        while frame.type() == gdb.INLINE_FRAME:
            frame = frame.older()
        block = frame.block()
        while not block.function or not block.superblock.is_static:
            block = block.superblock
        arguments = {each.name: plain(each.value(frame)) for each in block if each.is_argument}
        seen.setdefault(self.function, arguments)
        return True


def first_statement(entry):
    """gdb would take a hook's call for the end of the prologue. A function of one line has none."""
    row = first = gdb.find_pc_line(entry)
    while row.line in (0, first.line) and row.last:
        row = gdb.find_pc_line(row.last + 1)
    return row.pc if row.pc < gdb.block_for_pc(entry).end else None


def count_arguments(function):
    return len(gdb.parse_and_eval(function).type.fields())


wanted = json.loads(Path("places.json").read_text())
for address, function in wanted["entries"]:
    # Clang gives the places of arguments on the stack as they are after the prologue.
    if wanted["clang"] and not wanted["unoptimized"] and count_arguments(function) > 6:
        Stop(function, temporary=True).function = function
    elif address := first_statement(address) if wanted["unoptimized"] else address:
        Stop(f"*{address}", temporary=True).function = function
gdb.execute("set breakpoint always-inserted on")
gdb.execute("run", to_string=True)
while gdb.selected_inferior().pid:
    gdb.execute("continue", to_string=True)
Path("gdb.json").write_text(json.dumps(seen))
