"""PyTorch: strips what is random from modules and DataLoaders, so that they can be compared."""

import copy
import sys
from contextlib import suppress
from typing import Any

from evaluable.libraries import pytorch


def without_weights(model: Any) -> Any:
    """Returns a copy of a module without its weights, and the weights' devices and shapes.

    A new process starts with other random weights, but once a checkpoint is loaded it has the same
    model. Anything that is not a module is returned unchanged.
    """
    if not pytorch.is_module(model):
        return model
    torch = sys.modules["torch"]
    module = pytorch.unwrapped(model)
    weights = [each for each in module.state_dict(keep_vars=True).values() if torch.is_tensor(each)]
    blanks = {id(each): torch.empty(0, dtype=each.dtype) for each in weights}
    twin = copy.deepcopy(module, blanks)
    for part in twin.modules():
        part.training = False
    is_lazy = torch.nn.parameter.is_lazy
    return twin, [(each.device.type, None if is_lazy(each) else [*each.shape]) for each in weights]


def precision_in_force() -> dict[str, str]:
    """Returns the precision settings that the caller has changed, as with `torch.autocast`.

    Defaults are left out, so that it makes no difference whether PyTorch has been imported yet.
    """
    if (torch := sys.modules.get("torch")) is None:
        return {}
    settings = {
        device: str(torch.get_autocast_dtype(device))
        for device in ("cpu", "cuda", "mps", "xpu")
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    }
    if torch.get_default_dtype() != torch.float32:
        settings["default"] = str(torch.get_default_dtype())
    # PyTorch raises here once the precision has been set for a single backend.
    with suppress(RuntimeError):
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            settings["matmul"] = matmul
    return settings


def unshuffled(batches: Any) -> Any:
    """Returns a DataLoader over the same rows in a fixed order, where that is possible.

    A DataLoader that draws only some rows, or draws rows twice, is returned unchanged. So is
    anything that is not a DataLoader.
    """
    data = sys.modules.get("torch.utils.data")
    if data is None or type(batches) is not data.DataLoader:
        return batches
    batch_sampler = batches.batch_sampler
    if type(batch_sampler) is not data.BatchSampler or batch_sampler.drop_last:
        return batches
    sampler = batch_sampler.sampler
    rows = None
    if type(sampler) is data.SubsetRandomSampler:
        rows = sorted(map(int, sampler.indices))
    elif type(sampler) is data.RandomSampler and not sampler.replacement:
        rows = list(range(len(sampler))) if len(sampler) == len(sampler.data_source) else None
    if rows is None:
        return batches
    return data.DataLoader(
        batches.dataset,
        batch_sampler.batch_size,
        sampler=rows,
        num_workers=batches.num_workers,
        collate_fn=batches.collate_fn,
        worker_init_fn=batches.worker_init_fn,
        multiprocessing_context=batches.multiprocessing_context,
    )
