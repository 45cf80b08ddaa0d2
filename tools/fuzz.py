"""Feeds damaged stored data and odd arrays to the library, under a cap on memory and time.

`python tools/fuzz.py [rounds] [seed]` ends with an error at the first panic or unexpected
exception. Checksums are recomputed, so that the damage reaches the code behind them.
"""

import faulthandler
import json
import pickle
import resource
import shutil
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import evaluable as ev
from evaluable import _core
from evaluable.results.saving import _checksum

STORED = Path(__file__).parents[1] / "tests/stored"
Random = np.random.Generator
WORDS = [0, 1, 2, 3, 255, 2**22, 2**31, 2**32 - 1, 2**40, 2**62, 2**63, 2**64 - 1]
FLOATS = np.array([np.nan, np.inf, -np.inf, -1, 0.5, 1e308, -1e308, 5e-324])
VALUES: list[Any] = [
    None,
    True,
    -1,
    0,
    1,
    3,
    2**22,
    2**31,
    2**64,
    0.5,
    1e308,
    "",
    "x",
    [],
    [[]],
    {},
    {"x": 1},
]


def pick(rng: Random, items: Any) -> Any:
    return items[rng.integers(len(items))]


@contextmanager
def refusing(case: str, *errors: type[Exception]) -> Iterator[None]:
    """Fails unless the block ends within 30 seconds, normally or with one of these errors."""
    faulthandler.dump_traceback_later(30, exit=True)
    try:
        yield
    except errors:
        pass
    except BaseException as error:
        error.add_note(f"in {case}")
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


def changed(rng: Random, tree: Any) -> Any:
    """Returns the JSON tree with one value replaced, removed or repeated."""
    if not isinstance(tree, dict | list) or not tree or rng.random() < 0.05:
        return pick(rng, VALUES)
    tree = tree.copy()
    key = pick(rng, list(tree) if isinstance(tree, dict) else range(len(tree)))
    if (chance := rng.random()) < 0.04:
        del tree[key]
    elif chance < 0.08 and isinstance(tree, list):
        tree.append(tree[key])
    else:
        tree[key] = changed(rng, tree[key])
    return tree


def streams() -> list[bytes]:
    """Returns the stored accumulators, and a sliced and resampled one for each metric."""
    found = [
        path.read_bytes()
        for path in sorted(STORED.glob("**/*.bin"))
        if path.read_bytes()[:7] == b"EVALACC"
    ]
    rng = np.random.default_rng(0)
    truth, matrix = np.arange(12) % 3, rng.dirichlet([1, 1, 1], 12)
    forms: list[dict[str, Any]] = [
        {"y_true": truth, "prob": matrix},
        {"y_true": truth % 2, "logits": matrix[:, 0]},
        {"y_true": truth + 1.5, "response": matrix[:, 0], "sample_weight": matrix[:, 1]},
        {"y_true": truth, "score": matrix[:, 0], "query": np.arange(12) // 4},
        {"y_true": matrix > 0.3, "prob": matrix},
    ]
    for metric in _core.catalogue():
        for form in forms:
            with refusing("a seed", ValueError):
                stream = ev.Accumulator(metric["name"], n_resamples=3, seed=0)
                stream.update(**form, by=np.arange(12) // 8)
                found.append(stream.to_bytes())
    return found


def damaged_stream(rng: Random, data: bytes) -> bytes:
    """Returns an accumulator's bytes with a damaged header or body, and a valid checksum."""
    end = 20 + int.from_bytes(data[12:20], "little")
    header = data[20:end]
    words = np.frombuffer(data[end:-4], np.uint64).copy()
    if rng.random() < 0.3 or not len(words):
        header = json.dumps(changed(rng, json.loads(header))).encode()
    else:
        for at in rng.integers(len(words), size=rng.integers(1, 4)):
            words[at] = pick(
                rng, pick(rng, [WORDS, FLOATS.view(np.uint64), words, [words[at] ^ 1]])
            )
    body = b"".join([data[:12], len(header).to_bytes(8, "little"), header, words.tobytes()])
    return body + zlib.crc32(body).to_bytes(4, "little")


def fuzz_streams(rng: Random, rounds: int) -> None:
    seeds = streams()
    for number in range(rounds):
        # Half of the rounds go to the stored accumulators, which hold many states each.
        original = pick(rng, pick(rng, [seeds, seeds[:7]]))
        data = damaged_stream(rng, original)
        with refusing(f"stream {number}", ValueError, MemoryError):
            stream = ev.Accumulator.from_bytes(data)
            stream.result()
            stream.merge(pickle.loads(pickle.dumps(stream)))
            stream.merge(ev.Accumulator.from_bytes(original))
            stream.result()
            stream.slice_values()
            stream.native.replicates(None)


def fuzz_results(rng: Random, rounds: int) -> None:
    for number in range(rounds):
        with tempfile.TemporaryDirectory() as parent:
            folder = Path(shutil.copytree(STORED / "result-1", f"{parent}/result"))
            manifest = json.loads((folder / "result.json").read_text())
            if rng.random() < 0.3:
                name = pick(rng, list(manifest["files"]))
                data = bytearray((folder / name).read_bytes())
                data[rng.integers(len(data))] = rng.integers(256)
                (folder / name).write_bytes(data)
                manifest["files"][name] = zlib.crc32(data)
            else:
                key = pick(rng, ["results"] * 9 + list(manifest))
                manifest[key] = changed(rng, manifest[key])
            (folder / "result.json").write_text(
                json.dumps(manifest | {"checksum": _checksum(manifest)})
            )
            loaded = None
            with refusing(f"loading result {number}", ValueError):
                loaded = ev.load(folder)
            # What loads may be nonsense, but must not crash whoever reads it.
            with refusing(
                f"reading result {number}",
                ValueError,
                TypeError,
                LookupError,
                AttributeError,
                ArithmeticError,
            ):
                for each in loaded or ():  # type: ignore[union-attr]
                    each.aggregate()
                    each.resampling.test_set(0)


def unaligned(array: Any) -> Any:
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


# These change only how an array is stored, so they must not change the result.
LAYOUTS: list[Callable[[Any], Any]] = [
    unaligned,
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: array[::-1].copy()[::-1],
    lambda array: np.repeat(array, 3, axis=0)[::3],
    lambda array: np.ma.array(array),
    lambda array: array.astype(object),
    lambda array: np.asfortranarray(array),
]
ODDITIES: list[Callable[[Any], Any]] = [
    lambda array: array[:0],
    lambda array: array[:1],
    lambda array: np.array(array.flat[0]),
    lambda array: np.empty((len(array), 0)),
    lambda array: array[:, None, None],
    lambda array: np.broadcast_to(array[:1], array.shape),
    lambda array: np.ma.masked_greater(array, array.mean()),
    lambda array: np.where(array > array.mean(), None, array),
    lambda array: array.astype(np.int64) * (2**63 - 1),
    lambda array: array.astype(np.int64) * 10**9 - 1,
    lambda array: array.astype(np.uint64) + np.uint64(2**64 - 3),
    lambda array: array.astype(np.int64).astype(object) * 10**40,
    lambda array: np.resize(FLOATS, array.shape),
    lambda array: array * 1e308,
    lambda array: array * 5e-324,
    lambda array: array.astype(str),
    lambda array: array.astype(complex),
    lambda array: array.astype("datetime64[D]" if array.dtype.kind == "i" else np.float16),
    lambda array: np.zeros(array.shape, [("a", int)]),
]


def fuzz_arrays(rng: Random, rounds: int) -> None:
    names = [metric["name"] for metric in _core.catalogue()]

    def sliced(name: str, given: dict[str, Any]) -> Any:
        stream = ev.Accumulator(name, n_resamples=2, seed=0)
        stream.update(**given)
        return stream.result(), stream.slice_values().columns, stream.native.replicates(None)

    def whole(name: str, given: dict[str, Any]) -> Any:
        stream = ev.Accumulator(name)
        stream.update(**given | {"by": None})
        return stream.result()

    def resampled(name: str, given: dict[str, Any]) -> Any:
        others = {key: value for key, value in given.items() if key != "by"}
        return ev.bootstrap(name, **others, group=given["by"], n_resamples=2, seed=0).to_numpy()

    for number in range(rounds):
        name = pick(rng, names)
        call = pick(rng, [whole, sliced, resampled])
        rows = pick(rng, [5, 40, 700])
        kind = pick(rng, ["response", "prob", "logits", "score"])
        truth = rng.integers(2, size=rows)
        predicted = pick(
            rng, [rng.integers(2, size=rows), rng.random(rows), rng.dirichlet([1] * 3, rows)]
        )
        given = {"y_true": truth, kind: predicted, "by": np.arange(rows) % 3}
        given |= pick(
            rng, [{}, {"sample_weight": rng.random(rows)}, {"query": np.arange(rows) // 3}]
        )
        key = pick(rng, list(given))
        with refusing(f"arrays {number}", ValueError, TypeError):
            call(name, given | {key: pick(rng, ODDITIES)(given[key])})
        want = None
        with refusing(f"arrays {number}", ValueError):
            want = call(name, given)
        if want is not None:
            with refusing(f"layouts {number}"):
                np.testing.assert_equal(
                    call(name, given | {key: pick(rng, LAYOUTS)(given[key])}), want
                )


def main(rounds: int = 2000, seed: int = 0) -> None:
    warnings.simplefilter("ignore")
    # Load the libraries and start the threads first, so that the cap leaves out their memory.
    ev.load(STORED / "result-1").aggregate()
    ev.bootstrap("mean", np.arange(1e5), n_resamples=16)
    reserved = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (reserved + (2 << 30),) * 2)
    fuzz_streams(np.random.default_rng([seed, 0]), rounds)
    fuzz_arrays(np.random.default_rng([seed, 1]), rounds)
    fuzz_results(np.random.default_rng([seed, 2]), rounds // 20)
    print("survived")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
