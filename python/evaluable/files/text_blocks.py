"""Cuts a stream of text into blocks of whole lines."""

from collections.abc import Callable, Iterator
from typing import Any

BLOCK_BYTES = 1 << 21
MAX_ROW_BYTES = 1 << 26


def blocks(
    stream: Any, start: bytes = b"", is_whole: Callable[[bytes], bool] = bool
) -> Iterator[bytes]:
    """Yields `start` and the rest of the stream in blocks that end at a line break.

    A block grows until `is_whole` accepts it, which keeps a quoted value in one block.
    """
    pending = start
    while chunk := stream.read(max(BLOCK_BYTES, len(pending))):
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r") + 1
        if end and is_whole(block := pending + memoryview(chunk)[:end]):
            yield block
            pending = chunk[end:]
            continue
        pending += chunk
        if len(pending) > MAX_ROW_BYTES:
            raise ValueError(
                f"a row is longer than {MAX_ROW_BYTES >> 20} MiB; if a quote is never closed "
                "because quotes are plain text in this file, pass quotes=False"
            )
    if pending:
        yield pending
