"""URLs are read through s3fs and aiohttp, from a small mock of S3 that the tests start."""

import re
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import evaluable as ev

pytest.importorskip("s3fs")

KEY = "dummy-key"
SECRET = "dummy-secret"
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": RANDOM.integers(0, 2, 200), "p": RANDOM.random(200)})
AUC = pytest.approx(roc_auc_score(FRAME.y, FRAME.p))
UNUSED = [RANDOM.bytes(5_000) for _ in range(200)]
OBJECTS = {
    "preds/day=1/a.parquet": FRAME[:90].to_parquet(),
    "preds/day=2/a.csv": FRAME[90:].to_csv().encode(),
    "preds/day=2/": b"",
    "preds/_SUCCESS": b"",
    "preds/_temporary/a.csv": b"y,p\n1,0\n",
    "wide.parquet": FRAME.assign(unused=UNUSED).to_parquet(),
    "all.csv": FRAME.to_csv().encode(),
    "empty.csv": b"",
    "delta/_delta_log/0.json": b"{}",
    "delta/day=1/a.parquet": FRAME.to_parquet(),
    "iceberg/metadata/v1.metadata.json": b"{}",
    "iceberg/data/a.parquet": FRAME.to_parquet(),
}


def listing(prefix, delimiter):
    """Returns the answer to S3's ListObjectsV2."""
    entries = {}
    for key in sorted(key for key in OBJECTS if key.startswith(prefix)):
        folder, is_deeper, _ = key.removeprefix(prefix).partition("/")
        if delimiter and is_deeper:
            entries[f"<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>"] = None
        else:
            entries[f"<Contents><Key>{key}</Key><Size>{len(OBJECTS[key])}</Size></Contents>"] = None
    count = f"<KeyCount>{len(entries)}</KeyCount>"
    return f"<ListBucketResult>{count}{''.join(entries)}</ListBucketResult>".encode()


class Bucket(BaseHTTPRequestHandler):
    """Serves `OBJECTS` to whoever has the key, or the secret as a token in the query."""

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        key = unquote(url.path).removeprefix("/bucket").removeprefix("/")
        is_signed = f"Credential={KEY}/" in self.headers.get("Authorization", "")
        if not is_signed and query.get("token") != SECRET:
            about = f"<Message>{self.headers.get('Authorization')} is denied</Message>"
            self.answer(403, f"<Error><Code>AccessDenied</Code>{about}</Error>".encode())
        elif not key:
            self.answer(200, listing(query.get("prefix", ""), query.get("delimiter")))
        elif key not in OBJECTS:
            self.answer(404, b"<Error><Code>NoSuchKey</Code></Error>")
        elif is_signed and (part := re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            self.answer(206, OBJECTS[key][int(part[1]) : int(part[2]) + 1])
        else:
            self.answer(200, OBJECTS[key])

    def do_HEAD(self):
        self.do_GET()

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.server.bytes_sent += len(body)
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.bytes_sent = 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def without_settings_of_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))


@pytest.fixture
def score(server):
    """Scores a URL of the mock. One of S3 always gets its endpoint and dummy credentials."""

    def run(url, key=KEY, prob="p", **keywords):
        s3 = {"key": key, "secret": SECRET, "endpoint_url": server.url}
        s3["client_kwargs"] = {"region_name": "us-east-1"}
        options = None if isinstance(url, str) and url.startswith("http") else s3
        return ev.score_files(
            url, "y", prob=prob, metrics="roc_auc", storage_options=options, **keywords
        )

    return run


@pytest.mark.parametrize("path", ["preds", "preds/", "preds/*/a.*", "preds/**", "preds/day=?"])
def test_folders_and_patterns(score, path):
    found = score(f"s3://bucket/{path}", by="day")
    assert found["roc_auc"] == AUC
    assert found["slices"]["rows"].tolist() == [90, 110]


def test_workers_and_patterns_of_columns(score):
    with ThreadPoolExecutor(2) as workers:
        assert score("s3://bucket/preds", prob="p*", backend=workers)["roc_auc"] == AUC


def test_unused_columns_of_parquet_are_not_fetched(score, server):
    before = server.bytes_sent
    assert score("s3://bucket/wide.parquet")["roc_auc"] == AUC
    assert server.bytes_sent - before < len(OBJECTS["wide.parquet"]) / 5


def test_new_file_in_folder_is_seen(score, monkeypatch):
    score("s3://bucket/preds")
    monkeypatch.setitem(OBJECTS, "preds/day=3/a.csv", b"y,p\n0,0.1\n1,0.2\n")
    assert len(score("s3://bucket/preds", by="day")["slices"]) == 3


@pytest.mark.parametrize(
    ("url", "error", "message"),
    [
        ("s3://bucket/delta", ValueError, "inside the Delta table s3://bucket/delta,"),
        ("s3://bucket/delta/day=1/a.parquet", ValueError, "inside the Delta table"),
        ("s3://bucket/iceberg/data/*", ValueError, "inside the Iceberg table"),
        ("s3://bucket/absent", FileNotFoundError, "no file matches s3://bucket/absent"),
        ("s3://bucket/*.absent", FileNotFoundError, "no file matches"),
        ("s3://bucket/empty.csv", ValueError, "s3://bucket/empty.csv: the file is empty"),
        (["s3://bucket/all.csv", "s3://bucket/*l.csv"], ValueError, "is named twice"),
        (["s3://bucket/all.csv", "s3://bucket/wide.parquet"], ValueError, "would count twice"),
    ],
)
def test_refusals(score, url, error, message):
    with pytest.raises(error, match=message):
        score(url)


@pytest.mark.parametrize("name", ["all.csv", "wide.parquet"])
def test_web_server_that_sends_no_parts(score, server, name):
    url = f"{server.url}/bucket/{name}"
    assert score(f"{url}?token={SECRET}", save_state="a.state")["roc_auc"] == AUC
    assert url.encode() in Path("a.state").read_bytes()
    assert SECRET.encode() not in Path("a.state").read_bytes()


def test_files_in_archives():
    for name, rows in {"a.zip": FRAME[:90], "b.zip": FRAME[90:]}.items():
        rows.to_csv(name, compression={"method": "zip", "archive_name": "rows.csv"})
    urls = ["zip://rows.csv::a.zip", "zip://*.csv::b.zip"]
    assert ev.score_files(urls, "y", prob="p", metrics="roc_auc")["roc_auc"] == AUC


def test_errors_hold_no_secrets(score, server):
    hidden = "wrong-" + SECRET
    web = f"{server.url}/bucket/all.csv"
    for url, keywords, cause in [
        (f"{web}?token={hidden}", {}, "403"),
        (web.replace("://", f"://me:{hidden}@"), {}, "403"),
        (f"{web}x?token={SECRET}", {}, "no file matches"),
        (f"{web}?token={SECRET}", {"prob": "q"}, "unknown column"),
        ("s3://bucket/*.csv", {"key": hidden}, "PermissionError"),
    ]:
        with pytest.raises((OSError, ValueError), match=cause) as caught:
            score(url, **keywords)
        assert SECRET not in "".join(traceback.format_exception(caught.value))
