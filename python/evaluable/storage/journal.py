"""Append-only files of records, in which a crash can lose only the last record.

A record is a frame (length and checksum), a signature, a line of JSON and binary attachments.
"""

import hashlib
import hmac
import json
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from evaluable.storage.files import created_once

# The length of the record's body, and the body's CRC-32.
_FRAME = struct.Struct("<QI")
_SIGNATURE_BYTES = 32
_SECRET_VARIABLE = "EVALUABLE_STORE_SECRET"


@cache
def _own_secret(home: str) -> bytes:
    """Returns this user's signing secret, which is created on first use.

    If it cannot be saved, it is known to this process alone, so no other trusts its pickles.
    """
    secret = os.urandom(32).hex()
    with suppress(OSError):
        path = os.path.join(home, "evaluable", "store-secret")
        secret = created_once(path, secret, 0o600) or secret
    return secret.encode()


def _signature(data: bytes, context: str) -> bytes:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    secret = os.environ.get(_SECRET_VARIABLE, "").encode() or _own_secret(home)
    return hmac.digest(secret, context.encode() + hashlib.sha256(data).digest(), "sha256")


def framed(header: dict[str, Any], attachments: list[bytes], signed_for: str | None) -> bytes:
    """Returns the bytes of one record.

    Pass `signed_for` if it holds pickles. It is then signed with the user's secret, for readers
    that pass the same text as `context`.
    """
    text = json.dumps(header | {"attachments": list(map(len, attachments))}).encode()
    content = b"".join([text, b"\n", *attachments])
    signature = bytes(_SIGNATURE_BYTES) if signed_for is None else _signature(content, signed_for)
    body = signature + content
    return _FRAME.pack(len(body), zlib.crc32(body)) + body


class Record(NamedTuple):
    """One record. `is_trusted` says whether it is signed with this user's secret."""

    header: dict[str, Any]
    attachments: list[bytes]
    is_trusted: bool


def records(path: str, context: str) -> Iterator[Record]:
    """Yields the records of a file, up to the first that is incomplete or damaged."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        while len(frame := file.read(_FRAME.size)) == _FRAME.size:
            length, checksum = _FRAME.unpack(frame)
            if not _SIGNATURE_BYTES < length <= size:
                return
            body = file.read(length)
            if zlib.crc32(body) != checksum:
                return
            signature, content = body[:_SIGNATURE_BYTES], body[_SIGNATURE_BYTES:]
            text, _, rest = content.partition(b"\n")
            header = json.loads(text)
            is_signed = any(signature)
            is_trusted = is_signed and hmac.compare_digest(signature, _signature(content, context))
            yield Record(header, cut(rest, header["attachments"]), is_trusted)


def cut(data: bytes, lengths: list[int]) -> list[bytes]:
    """Splits `data` into consecutive parts of these lengths."""
    parts = []
    start = 0
    for length in lengths:
        parts.append(data[start : start + length])
        start += length
    return parts
