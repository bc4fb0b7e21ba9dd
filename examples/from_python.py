#!/usr/bin/env python3
"""Records spans from Python through librec's exported functions.

    LD_LIBRARY_PATH=build/librec examples/from_python.py && rectrace tree
"""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

REC_INFO = 3
REC_INT, REC_DOUBLE, REC_STRING = 1, 2, 4


class Span(ctypes.Structure):
    _fields_ = [("bits", ctypes.c_uint64)]


class Payload(ctypes.Union):
    _fields_ = [("sint", ctypes.c_int64), ("real", ctypes.c_double), ("string", ctypes.c_char_p)]


class Value(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("size", ctypes.c_uint32), ("payload", Payload)]


VALUES = ctypes.POINTER(Value)
librec = ctypes.CDLL("librec.so.0")
librec.span_enter_named.argtypes = [ctypes.c_char_p]
librec.span_enter_named.restype = Span
librec.span_exit.argtypes = [Span]
librec.span_attr_named.argtypes = [Span, ctypes.c_char_p, VALUES]
librec.rec_log_named.argtypes = [ctypes.c_int, ctypes.c_char_p, VALUES, ctypes.c_size_t]


def value_of(given: int | float | str) -> Value:
    if isinstance(given, str):
        return Value(REC_STRING, 0, Payload(string=given.encode()))
    if isinstance(given, float):
        return Value(REC_DOUBLE, 0, Payload(real=given))
    return Value(REC_INT, 0, Payload(sint=given))


@contextmanager
def span(name: str, **attributes: int | float | str) -> Iterator[None]:
    handle = librec.span_enter_named(name.encode())
    try:
        for key, given in attributes.items():
            librec.span_attr_named(handle, key.encode(), value_of(given))
        yield
    finally:
        librec.span_exit(handle)


def log(template: str, *given: int | float | str) -> None:
    values = (Value * len(given))(*map(value_of, given))
    librec.rec_log_named(REC_INFO, template.encode(), values, len(given))


def main() -> None:
    # Under `rectrace record`, or with REC_OUTPUT, loading the library has started it already.
    librec.rec_recording.restype = ctypes.c_bool
    if not librec.rec_recording() and (error := librec.rec_start(None)):
        raise OSError(-error, os.strerror(-error))

    lines = ["the quick brown fox", "jumps over", "the lazy dog"]
    total = 0
    with span("count_words"):
        for line in lines:
            with span("line", text=line, words=len(line.split())):
                total += len(line.split())
        log("{} words in {} lines", total, len(lines))


if __name__ == "__main__":
    main()
