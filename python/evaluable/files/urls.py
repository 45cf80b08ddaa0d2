"""Finds and opens the files that URLs name, through fsspec, and keeps secrets out of messages."""

import errno
import io
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from evaluable._checks import extra
from evaluable.files.file_source import FileSource
from evaluable.files.paths import is_data, partition_of
from evaluable.files.pieces import Source
from evaluable.storage.table_formats import inside_table_error, table_format

# A scheme has at least two letters, since C://data is a path on Windows.
_SCHEME = re.compile(r"[a-zA-Z][\w+.-]+(::[\w+.-]+)*://")
_USER = re.compile(r"(?<=://)[^/\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^?#\s]*)[?#]\S*", re.IGNORECASE)
# A shorter value is no secret, and hiding it would garble the message.
_SHORTEST_SECRET = 4


def is_url(path: str) -> bool:
    """Returns whether the text is a URL, and not a local path."""
    return bool(_SCHEME.match(path))


def _texts_in(value: Any) -> Iterator[str]:
    """Yields the strings in an option, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _texts_in(each)


class _Location:
    """A URL with the options that open it. `name` is the URL without its user and its query."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self.url = url
        self.options = dict(options)
        self.is_web = bool(re.search(r"(^|::)https?://", url, re.IGNORECASE))
        # In an object store, a question mark is a wildcard, unless a parameter follows it.
        query = re.search(r"[?#].*" if self.is_web else r"\?[\w-]+=.*", url, re.DOTALL)
        self.name = _USER.sub("", url[: query.start()] if query else url)
        in_url = [user.partition(":")[2].removesuffix("@") for user in _USER.findall(url)]
        in_url += [query[0][1:]] if query else []
        secrets = {*in_url, *map(unquote, in_url), *_texts_in(self.options)}
        self._secrets = sorted(secrets, key=len, reverse=True)

    def without_secrets(self, text: str) -> str:
        """Returns the text without the options' values, and without users and queries of URLs."""
        text = _USER.sub("", _WEB_QUERY.sub(r"\1", text.replace(self.url, self.name)))
        for secret in self._secrets:
            if len(secret) >= _SHORTEST_SECRET and secret not in self.name:
                text = text.replace(secret, "***")
        return text

    @contextmanager
    def errors_without_secrets(self) -> Iterator[None]:
        """Turns whatever a file system raises into an `OSError` that is safe to log."""
        try:
            yield
        except ImportError:
            raise  # It says which package the scheme needs.
        except Exception as error:  # Each file system has errors of its own.
            # Over HTTP, fsspec reports every failure as a missing file, with the truth as cause.
            cause = error.__cause__ if self.is_web and error.__cause__ else error
            is_missing = isinstance(cause, FileNotFoundError) or getattr(cause, "status", 0) == 404
            if is_missing:
                raise FileNotFoundError(errno.ENOENT, f"no file matches {self.name}") from None
            problem = self.without_secrets(f"{type(cause).__name__}: {cause}")
            raise OSError(
                errno.EIO,
                f"cannot read {self.name} ({problem}); check the URL and storage_options=",
            ) from None

    def file_system(self) -> tuple[Any, str]:
        """Returns the fsspec file system of the URL, and the path within it."""
        fsspec = extra("fsspec")
        with self.errors_without_secrets():
            system, path = fsspec.url_to_fs(self.url, **self.options)
        return system, path


class _RemoteFile(io.RawIOBase):
    """An open file of fsspec, whose errors hold no secrets."""

    def __init__(self, file: Any, system: Any, location: _Location) -> None:
        self._file = file
        self._system = system  # Some close their files when they are collected.
        self._location = location

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._file.seek(offset, whence)
        return int(self._file.tell())

    def read(self, size: int = -1, /) -> bytes:
        data = b""
        with self._location.errors_without_secrets():
            # A download hands over what has arrived, which may be less than was asked for.
            while len(data) != size and (more := self._file.read(max(size - len(data), -1))):
                data += more
        return data


class UrlSource(FileSource):
    """A remote file. One on the web is read like a pipe, as not every server sends parts."""

    is_remote = True

    def __init__(self, location: _Location, path: str, name: str, size: int) -> None:
        Source.__init__(self, name, size, partition_of(name))
        self.path = path
        self.is_regular_file = not location.is_web
        self._location = location

    def _open(self, files: ExitStack) -> Any:
        system, _ = self._location.file_system()
        # The readers ask for large blocks, so reading ahead would only fetch unwanted columns.
        options = {"block_size": 0} if self._location.is_web else {"cache_type": "none"}
        with self._location.errors_without_secrets():
            file = files.enter_context(system.open(self.path, "rb", **options))
        return _RemoteFile(file, system, self._location)

    def _open_for_arrow(self, files: ExitStack) -> Any:
        return files.enter_context(pa.PythonFile(self._open(files), "r"))

    def for_workers(self) -> Source:
        return UrlSource(self._location, self.path, self.name, self.size)


def _sizes_of_files(system: Any, path: str) -> dict[str, int]:
    """Returns the size of each file that a path, folder or pattern names."""
    # A listing that an earlier call cached would miss the files that were written since.
    system.invalidate_cache()
    is_pattern = any(mark in path for mark in "*?[") and not system.exists(path)
    matches = system.glob(path, detail=True) if is_pattern else {path: system.info(path)}
    named = set(path.split("/"))
    entries: dict[str, Any] = {}
    for match, entry in matches.items():
        entries |= (
            system.find(match, detail=True) if entry["type"] == "directory" else {match: entry}
        )
    return {
        file: entry["size"] or 0
        for file, entry in entries.items()
        # A name that ends in a slash marks a folder in an object store.
        if not file.endswith("/") and all(map(is_data, set(file.split("/")) - named))
    }


def _table_around(system: Any, files: Iterable[str]) -> tuple[str, str, str] | None:
    """Returns a file that is inside a Delta, Iceberg or Hudi table, its folder and its format."""

    def names_in(folder: str) -> list[str]:
        return [posixpath.basename(each) for each in system.ls(folder, detail=False)]

    checked = {""}
    for file in files:
        folder = posixpath.dirname(file)
        while folder not in checked:
            # The caller may have access to a part of a bucket only.
            with suppress(PermissionError):
                if name := table_format(folder, system.isdir, names_in):
                    return file, folder, name
            checked.add(folder)
            folder = posixpath.dirname(folder)
    return None


def url_sources(url: str, options: Mapping[str, Any]) -> list[UrlSource]:
    """Returns a source for each file that a URL names. On the web, a URL is one file.

    Raises:
        FileNotFoundError: If it names no file.
        OSError: If the file system fails.
        ValueError: If a file is inside a Delta, Iceberg or Hudi table.
    """
    location = _Location(url, options)
    system, path = location.file_system()
    if location.is_web:
        return [UrlSource(location, path, location.name, 0)]
    with location.errors_without_secrets():
        sizes = _sizes_of_files(system, path)
        if not sizes:
            raise FileNotFoundError
        table = _table_around(system, sizes)
    # A chain such as zip://a.csv::s3://bucket/b.zip names the file first, and then its archive.
    scheme, _, rest = location.name.partition("://")
    named, chain, archive = rest.partition("::")
    # The file system may have left a host off the path.
    host = named.rstrip("/").removesuffix(path.strip("/"))
    host = "" if host == named.rstrip("/") else host

    def name_of(file: str) -> str:
        return f"{scheme}://{host}{file.lstrip('/')}{chain}{archive}"

    if table is not None:
        raise inside_table_error(name_of(table[0]), name_of(table[1]), table[2])
    return [UrlSource(location, file, name_of(file), sizes[file]) for file in sorted(sizes)]
