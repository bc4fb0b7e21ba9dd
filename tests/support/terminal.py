"""What rectrace prints on a terminal of a given width."""

import fcntl
import os
import pty
import struct
import subprocess
import termios
import unicodedata
from contextlib import suppress

from harness import RECTRACE


def on_terminal(columns, *arguments, with_errors=False):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 500, columns, 0, 0))
    output = b""
    env = {**os.environ, "NO_COLOR": "1", "LC_ALL": "C"}
    errors = terminal if with_errors else None
    with subprocess.Popen([RECTRACE, *arguments], stdout=terminal, stderr=errors, env=env):
        os.close(terminal)
        with suppress(OSError):
            while block := os.read(screen, 65536):
                output += block
    os.close(screen)
    return output.decode().splitlines()


def rows_of(table):
    return table[1 : table.index("")] if "" in table else table[1:]


def width(text):
    return sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in text)
