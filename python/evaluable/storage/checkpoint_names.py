"""What the name of a file in a training folder says: its step, and how likely it is a model."""

import re

from evaluable.libraries import trainers

_USUAL = "model|checkpoint|ckpt|chkpt|weights|params|global_step|step|epoch|iteration|iter"
_MODEL_SUFFIX = (
    r"\.(safetensors|skops|pt|pth|pth\.tar|ckpt|bin|joblib|h5|hdf5|keras|onnx|msgpack|ubj)$"
)
_EPOCH = r"(?<![a-z])(?:epoch|ep)[-_=]?(\d{1,18})(?!\d|\.\d)"
_SUFFIXES = r"(\.[A-Za-z]\w*)+$"
_NEVER = (
    r"^(\.|~|tmp)|~$|-of-\d|\.(tmp|temp|part|partial|incomplete|crdownload|lock|bak)\b"
    r"|\.(png|jpe?g|gif|svg|pdf|html|mp4|wav|csv|tsv|parquet|jsonl|log|md|py|ya?ml|index|meta|data-.*)$"
    r"|(^|[-_.])(optim|optimizer|scheduler|scaler|rng)([-_.\d]|$)"
)
# What else a run writes at each step.
_BY_PRODUCT = (
    r"(^|[-_.])(events|log|eval|metrics|results?|samples?|preds?|predictions|outputs?|features"
    r"|embeddings|buffer|config|state)([-_.\d]|$)(?!dict)"
)


def is_ruled_out(name: str) -> bool:
    # What follows the step may well name a metric.
    start = re.sub(r"(?<=\d)[-_][^.]*", "", name)
    if re.search(_NEVER, start, re.IGNORECASE) or re.search(
        r"-of-\d|\d[-_](optim|rng|scheduler)", name
    ):
        return True
    is_model = name.endswith(trainers.MODEL_SUFFIXES)
    return not is_model and bool(re.search(_BY_PRODUCT, start, re.IGNORECASE))


def step_in(name: str) -> int | None:
    stem = re.sub(r"\d{4}-\d\d-\d\d", "", re.sub(_SUFFIXES, "", name))
    number = r"(\d{1,18})(?!\d|\.\d)"
    patterns = (
        rf"(?<![a-z])(?:step|iter|iteration)[-_=]?{number}|{number}[-_]steps",
        _EPOCH,
        rf"(?<![a-z])(?:{_USUAL})[-_=]?{number}",
        trainers.EPOCH_BEFORE_METRICS,
        rf"(?:^|[-_]|(?<!\d)\.){number}$",
    )
    found = next(filter(None, (re.search(each, stem, re.IGNORECASE) for each in patterns)), None)
    return int(next(filter(None, found.groups()))) if found else None


def epoch_in(name: str) -> int | None:
    found = re.search(_EPOCH, name, re.IGNORECASE)
    return int(found[1]) if found else None


def family(name: str) -> str:
    """What the names of one model's checkpoints share."""
    return re.split(r"\d+(?=\D*$|[-_.])", re.sub(_SUFFIXES, "", name))[0].rstrip("-_=")


def standing(name: str, is_whole_folder: bool) -> tuple[bool, bool, bool]:
    """Higher for a model's format, for no sign of being a copy, and for a usual name."""
    is_copy = re.search(r"(?i)(?<![a-z])(best|ema|swa|last|latest|final)(?![a-z])", name)
    is_usual = re.match(rf"(?i)({_USUAL})(?![a-z])", name)
    return is_whole_folder or bool(re.search(_MODEL_SUFFIX, name)), not is_copy, bool(is_usual)


def preference(name: str) -> tuple[int, bool, str]:
    """Among files of one step: Lightning's later version, then a format that needs no `load`.

    The suffix comes last, so that only files of one format are ever equal.
    """
    version = re.search(trainers.VERSION, name)
    suffix = name.removeprefix(re.sub(_SUFFIXES, "", name))
    return int(version[1]) if version else 0, name.endswith((".safetensors", ".skops")), suffix
