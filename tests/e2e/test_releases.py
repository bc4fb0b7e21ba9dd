"""Programs and scripts written against a release keep working. `scripts/freeze` fills
tests/releases."""

import platform
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import surface
from harness import LIBDIR, PROGRAMS, ROOT, SANITIZE, dump, paths, record, rectrace, run
from tracing import scene

pytestmark = [
    pytest.mark.skipif(bool(SANITIZE), reason="a sanitizer changes the ABI"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="releases are frozen for x86-64"),
    pytest.mark.parametrize(
        "release", sorted((ROOT / "tests" / "releases").iterdir()), ids=lambda path: path.name
    ),
]

LINK = [f"-L{LIBDIR}", f"-Wl,-rpath,{LIBDIR}", "-lrec"]
# These carry their size, or only the library makes them, so members may be appended.
MAY_GROW = ["rec_options", "rec_backend", "rec_site"]


def is_current(release):
    return rectrace("--version").stdout.split() == ["rectrace", release.name]


def abidiff(old, *options):
    """Appended members are cut off first: abidiff's own way to allow them hides moved ones too."""
    surface.write_abi("now.abi")
    then, now = ElementTree.parse(old), ElementTree.parse("now.abi")
    for name in MAY_GROW:
        query = f".//class-decl[@name='{name}'][@size-in-bits]"
        size = int(then.find(query).get("size-in-bits"))
        for struct in now.findall(query):
            struct.set("size-in-bits", str(min(size, int(struct.get("size-in-bits")))))
            struct[:] = [part for part in struct if int(part.get("layout-offset-in-bits")) < size]
    # abidiff knows its files by their single quotes.
    Path("now.abi").write_text(ElementTree.tostring(now.getroot(), "unicode").replace('"', "'"))
    return run("abidiff", *options, old, "now.abi", status=None)


def test_the_abi_holds(release):
    done = abidiff(release / "librec.abi", *([] if is_current(release) else ["--no-added-syms"]))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "old, new",
    [
        ("rec_flush", "rec_gone"),
        (r"\d+('>\s*<var-decl name='rseq_cs')", r"8\1"),
        (r"\d+('>\s*<var-decl name='ring_dir')", r"8\1"),
    ],
    ids=["function", "probe", "options"],
)
def test_a_lost_function_or_a_moved_member_would_be_seen(release, old, new):
    Path("other.abi").write_text(re.sub(old, new, (release / "librec.abi").read_text()))
    assert abidiff("other.abi", "--no-added-syms").returncode in (4, 12)


def test_an_appended_member_is_allowed(release):
    older = (release / "librec.abi").read_text()
    older, found = re.subn(
        r"<data-member[^>]*>\s*<var-decl name='user'.*\s*</data-member>", "", older
    )
    older = re.sub(r"('rec_site' size-in-bits=')(\d+)", lambda m: f"{m[1]}{int(m[2]) - 64}", older)
    Path("older.abi").write_text(older)
    assert found and abidiff("older.abi", "--no-added-syms").returncode == 0


def test_the_baseline_holds_no_path(release):
    assert not [line for line in (release / "librec.abi").open() if "='/" in line or "../" in line]


@pytest.mark.parametrize("name", surface.LISTS)
def test_commands_flags_and_json_keys_stay(release, name):
    then, now = set((release / name).read_text().splitlines()), surface.LISTS[name]()
    # A key that was seen only as null has no type yet.
    untyped = {line.rsplit(" ", 1)[0] for line in now if name == "json.txt"}
    assert sorted(then - now - untyped) == []
    assert not is_current(release) or sorted(now - then) == [], "new: run scripts/freeze"


def compile_against(headers, source, *flags, cc="gcc"):
    run(cc, "-O2", "-g", "-D_GNU_SOURCE", "-I", headers, "-o", "program", source, *flags, *LINK)
    return Path("program").resolve()


@pytest.mark.parametrize("clock", ["logical", "auto"])
@pytest.mark.parametrize(
    "source, settings",
    [
        ("api/values.c", {}),
        ("api/owners.cc", {}),
        ("compiler.c", {"REC_FILTER": "-parse_module"}),
        ("compiler.c", {"REC_SAMPLE": "parse_function:2"}),
    ],
)
def test_its_inline_probes_record_what_todays_do(release, source, settings, clock):
    def events(headers):
        program = compile_against(
            headers, PROGRAMS / source, cc="g++" if ".cc" in source else "gcc"
        )
        assert record(program, env={"REC_CLOCK": clock, **settings}).stderr == ""
        # A wait is left out of the dump, but takes a sequence number.
        return [{k: v for k, v in e.items() if not k.endswith(("_ns", "seq"))} for e in dump()]

    old = events(release / "include")
    assert len(old) >= 6 and old == events(ROOT / "include")


def test_its_inline_probes_fill_ring_after_ring(release):
    program = compile_against(release / "include", PROGRAMS / "forest.c")
    record(program, 1, 3, 50_000, env={"REC_RING": "64K"})
    assert sum(paths().values()) == 3 * 50_000


def test_what_its_rectrace_cc_linked_still_traces(release):
    run("gcc", "-c", *(release / "link").iterdir())
    run("ar", "rc", "librec-hooks.a", *Path().glob("*.o"))
    flags = [*(release / "cc-flags.txt").read_text().split(), "-L."]

    program = compile_against(release / "include", PROGRAMS / "functions/jumps.c", *flags)
    dives = {"dive": 3, "dive;dive": 3, "dive;dive;dive": 3}
    assert scene(program, "long_jumps") == {**dives, "after": 3}
    assert "rec.block" in {event["event"] for event in dump()}

    source = PROGRAMS / "functions/throws.cc"
    tree = scene(compile_against(release / "include", source, *flags, cc="g++"), "exceptions")
    assert tree["rethrow;dive;dive"] == tree["rethrow;after"] == tree["after"] == 3
