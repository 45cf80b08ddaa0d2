"""The names under which Lightning, Keras, Orbax and Hugging Face's trainer write checkpoints."""

import json
import os
import re

# Files of Lightning and Keras that always hold a model, as "mnist-epoch=02-val_loss=0.32.ckpt".
MODEL_SUFFIXES = (".ckpt", ".keras", ".weights.h5")
# Keras puts the bare epoch before the metrics: "weights.05-0.32.hdf5", "05-0.32.keras".
# The decimals of a metric, as in "loss1.321-acc0.905", must not be taken for an epoch.
EPOCH_BEFORE_METRICS = (
    r"(?:^|[-_]|(?<!\D0)(?<!loss\d)(?<!loss[-_=]\d)\.)(\d{1,18})"
    r"(?:[-_][a-z_=-]*(?:\d+\.\d+|nan|inf))+$"
)
# Lightning adds a version such as "-v1" if a file of that name exists.
VERSION = r"-v(\d+)\.\w+$"

# Hugging Face's trainer writes these files after the weights. They serve only to resume training.
_RESUME_STATE = r"(optimizer|scheduler|scaler|rng_state(_\d+)?|trainer_state|training_args)\.\w+"


def is_resume_state(name: str) -> bool:
    """Returns whether a file in a Hugging Face checkpoint is needed only to resume training."""
    return re.fullmatch(_RESUME_STATE, name) is not None


def is_unfinished_orbax(folder: str) -> bool:
    """Returns whether Orbax is still writing this checkpoint.

    Orbax finishes either by renaming a temporary folder, or by recording a commit inside it.
    """
    names = os.listdir(folder)
    folder_name = os.path.basename(os.path.normpath(folder))
    is_temporary = any(".orbax-checkpoint-tmp" in name for name in [folder_name, *names])
    if is_temporary or folder_name.endswith(".partial_save"):
        return True
    if "commit_success.txt" in names or "_CHECKPOINT_METADATA" not in names:
        return False
    with open(os.path.join(folder, "_CHECKPOINT_METADATA"), "rb") as file:
        return json.load(file).get("commit_timestamp_nsecs") is None
