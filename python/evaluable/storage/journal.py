"""Files of records that are only ever added to, so that a crash can cost only the last."""

import hashlib
import hmac
import json
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from evaluable.storage.files import created_once

# The length of the rest, and its CRC-32.
_FRAME = struct.Struct("<QI")
_SIGNATURE_BYTES = 32
_SECRET_VARIABLE = "EVALUABLE_STORE_SECRET"


@cache
def _own_secret(home: str) -> bytes:
    """Random, so that no other process accepts the pickles if it cannot be kept."""
    secret = os.urandom(32).hex()
    with suppress(OSError):
        return (
            created_once(os.path.join(home, "evaluable", "store-secret"), secret, 0o600).encode()
            or secret.encode()
        )
    return secret.encode()


def _signature(data: bytes, context: str) -> bytes:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    secret = os.environ.get(_SECRET_VARIABLE, "").encode() or _own_secret(home)
    return hmac.digest(secret, context.encode() + hashlib.sha256(data).digest(), "sha256")


def framed(header: dict[str, Any], attachments: list[bytes], signed_for: str | None) -> bytes:
    """A record. One that holds pickles is signed, with a secret that only its user has."""
    text = json.dumps(header | {"attachments": list(map(len, attachments))}).encode()
    content = b"".join([text, b"\n", *attachments])
    body = (
        bytes(_SIGNATURE_BYTES) if signed_for is None else _signature(content, signed_for)
    ) + content
    return _FRAME.pack(len(body), zlib.crc32(body)) + body


def records(path: str, context: str) -> Iterator[tuple[dict[str, Any], list[bytes], bool]]:
    """Up to the first that is cut or damaged: each header, attachments, and whether it is ours."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        while len(frame := file.read(_FRAME.size)) == _FRAME.size:
            length, checksum = _FRAME.unpack(frame)
            if (
                not _SIGNATURE_BYTES < length <= size
                or zlib.crc32(body := file.read(length)) != checksum
            ):
                return
            signature, content = body[:_SIGNATURE_BYTES], body[_SIGNATURE_BYTES:]
            text, _, rest = content.partition(b"\n")
            header = json.loads(text)
            is_ours = any(signature) and hmac.compare_digest(
                signature, _signature(content, context)
            )
            yield header, cut(rest, header["attachments"]), is_ours


def cut(data: bytes, lengths: list[int]) -> list[bytes]:
    parts, start = [], 0
    for length in lengths:
        parts.append(data[start : start + length])
        start += length
    return parts
