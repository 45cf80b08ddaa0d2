"""The names under which Lightning, Keras, Orbax and Hugging Face's trainer write checkpoints."""

import json
import os
import re

# Lightning's and Keras's, which always hold a model: "sample-mnist-epoch=02-val_loss=0.32.ckpt".
MODEL_SUFFIXES = (".ckpt", ".keras", ".weights.h5")
# Keras puts the bare epoch before the metrics: "weights.05-0.32.hdf5", "05-0.32.keras".
# The decimals of a metric, as in "loss1.321-acc0.905", are no epoch.
EPOCH_BEFORE_METRICS = (
    r"(?:^|[-_]|(?<!\D0)(?<!loss\d)(?<!loss[-_=]\d)\.)(\d{1,18})"
    r"(?:[-_][a-z_=-]*(?:\d+\.\d+|nan|inf))+$"
)
# Lightning adds this to a name that is taken.
VERSION = r"-v(\d+)\.\w+$"

# Hugging Face's trainer adds these after the weights, and only resuming reads them.
_RESUME_STATE = r"(optimizer|scheduler|scaler|rng_state(_\d+)?|trainer_state|training_args)\.\w+"


def is_resume_state(name: str) -> bool:
    """Returns whether a file in a Hugging Face checkpoint is no part of the model."""
    return re.fullmatch(_RESUME_STATE, name) is not None


def is_unfinished_orbax(folder: str) -> bool:
    """Orbax renames a folder when it is whole, or else commits it in place."""
    names = os.listdir(folder)
    own = os.path.basename(os.path.normpath(folder))
    if own.endswith(".partial_save") or any(".orbax-checkpoint-tmp" in n for n in [own, *names]):
        return True
    if "commit_success.txt" in names or "_CHECKPOINT_METADATA" not in names:
        return False
    with open(os.path.join(folder, "_CHECKPOINT_METADATA"), "rb") as file:
        return json.load(file).get("commit_timestamp_nsecs") is None
