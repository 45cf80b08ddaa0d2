"""Reads the name of a file in a training folder: its step, and how likely it is a model."""

import re
from typing import NamedTuple

from evaluable.libraries import trainers

_USUAL_STEMS = "model|checkpoint|ckpt|chkpt|weights|params|global_step|step|epoch|iteration|iter"
_MODEL_SUFFIX = (
    r"\.(safetensors|skops|pt|pth|pth\.tar|ckpt|bin|joblib|h5|hdf5|keras|onnx|msgpack|ubj)$"
)
_EPOCH = r"(?<![a-z])(?:epoch|ep)[-_=]?(\d{1,18})(?!\d|\.\d)"
_SUFFIXES = r"(\.[A-Za-z]\w*)+$"
# Temporary files and shards, then other file formats, then the state of the training.
_NEVER_A_MODEL = (
    r"^(\.|~|tmp)|~$|-of-\d|\.(tmp|temp|part|partial|incomplete|crdownload|lock|bak)\b"
    r"|\.(png|jpe?g|gif|svg|pdf|html|mp4|wav|csv|tsv|parquet|jsonl|log|md|py|ya?ml|index|meta|data-.*)$"
    r"|(^|[-_.])(optim|optimizer|scheduler|scaler|rng)([-_.\d]|$)"
)
# Other files that a run may write at each step.
_BY_PRODUCT = (
    r"(^|[-_.])(events|log|eval|metrics|results?|samples?|preds?|predictions|outputs?|features"
    r"|embeddings|buffer|config|state)([-_.\d]|$)(?!dict)"
)


def is_ruled_out(name: str) -> bool:
    """Returns whether the name shows that a file is not a model."""
    # The text after the step may name a metric, as in "model-100-eval_loss".
    without_metrics = re.sub(r"(?<=\d)[-_][^.]*", "", name)
    if re.search(_NEVER_A_MODEL, without_metrics, re.IGNORECASE):
        return True
    if re.search(r"-of-\d|\d[-_](optim|rng|scheduler)", name):
        return True
    is_model = name.endswith(trainers.MODEL_SUFFIXES)
    return not is_model and bool(re.search(_BY_PRODUCT, without_metrics, re.IGNORECASE))


def step_in(name: str) -> int | None:
    """Returns the step in a name, or else its epoch or final number. Dates are ignored."""
    stem = re.sub(r"\d{4}-\d\d-\d\d", "", re.sub(_SUFFIXES, "", name))
    number = r"(\d{1,18})(?!\d|\.\d)"
    patterns = (
        rf"(?<![a-z])(?:step|iter|iteration)[-_=]?{number}|{number}[-_]steps",
        _EPOCH,
        rf"(?<![a-z])(?:{_USUAL_STEMS})[-_=]?{number}",
        trainers.EPOCH_BEFORE_METRICS,
        rf"(?:^|[-_]|(?<!\d)\.){number}$",
    )
    for pattern in patterns:
        if found := re.search(pattern, stem, re.IGNORECASE):
            return int(next(digits for digits in found.groups() if digits))
    return None


def epoch_in(name: str) -> int | None:
    found = re.search(_EPOCH, name, re.IGNORECASE)
    return int(found[1]) if found else None


def family(name: str) -> str:
    """Returns the text before the step, which all checkpoints of one model share."""
    return re.split(r"\d+(?=\D*$|[-_.])", re.sub(_SUFFIXES, "", name))[0].rstrip("-_=")


class Plausibility(NamedTuple):
    """How much a name looks like a regular checkpoint's. Greater is likelier, field by field."""

    has_model_format: bool
    is_original: bool
    has_usual_name: bool


def plausibility(name: str, is_verified_folder: bool) -> Plausibility:
    """Rates a name. Words such as "best" and "last" mark a copy of a regular checkpoint."""
    is_copy = re.search(r"(?i)(?<![a-z])(best|ema|swa|last|latest|final)(?![a-z])", name)
    return Plausibility(
        has_model_format=is_verified_folder or bool(re.search(_MODEL_SUFFIX, name)),
        is_original=not is_copy,
        has_usual_name=bool(re.match(rf"(?i)({_USUAL_STEMS})(?![a-z])", name)),
    )


def preference(name: str) -> tuple[int, bool, str]:
    """Returns a key that is greatest for the preferred file among those of one step.

    Lightning's later version wins, and then a format that needs no `load`. The suffix comes last,
    so that only files of one format ever tie.
    """
    version = re.search(trainers.VERSION, name)
    suffix = name.removeprefix(re.sub(_SUFFIXES, "", name))
    return int(version[1]) if version else 0, name.endswith((".safetensors", ".skops")), suffix
