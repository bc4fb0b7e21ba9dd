import os
import tempfile

import pytest
from harness import INCLUDE, LINK_SHARED, PROGRAMS, SANITIZE, run

pytest.register_assert_rewrite("collectors", "viewing")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder, and its own rings for nobody else to sweep."""
    for name in [name for name in os.environ if name.startswith(("REC_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
    with tempfile.TemporaryDirectory(prefix="librec-test-", dir="/dev/shm") as rings:
        monkeypatch.setenv("REC_RING_DIR", rings)
        yield


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("name.c", *flags) compiles tests/programs/name.c once, and returns the program."""
    built = {}

    def compile_program(source, *flags, cc=None, link=LINK_SHARED):
        cc = cc or ("g++" if str(source).endswith(".cc") else "gcc")
        key = (source, flags, cc, tuple(link))
        if key not in built:
            program = tmp_path_factory.mktemp("build") / (PROGRAMS / source).stem
            common = ["-O2", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", *SANITIZE]
            run(cc, *common, *INCLUDE, *flags, "-o", program, PROGRAMS / source, *link)
            built[key] = program
        return built[key]

    return compile_program
