"""Cuts a stream of text into blocks of whole lines."""

from collections.abc import Callable, Iterator
from typing import Any

BLOCK = 1 << 21
LONGEST_ROW = 1 << 26


def blocks(
    stream: Any, start: bytes = b"", is_whole: Callable[[bytes], bool] = bool
) -> Iterator[bytes]:
    """Those of `start` and the rest of the stream. A block grows until it `is_whole`."""
    rest = start
    while more := stream.read(max(BLOCK, len(rest))):
        end = more.rfind(b"\n") + 1 or more.rfind(b"\r") + 1
        if end and is_whole(block := rest + memoryview(more)[:end]):
            yield block
            rest = more[end:]
        elif len(rest := rest + more) > LONGEST_ROW:
            raise ValueError(
                f"a row is longer than {LONGEST_ROW >> 20} MiB; if a quote is never closed because "
                "quotes are plain text here, pass quotes=False"
            )
    if rest:
        yield rest
