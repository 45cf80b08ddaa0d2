"""PyTorch: what of a module or a DataLoader decides a score, without what is drawn at random."""

import copy
import sys
from contextlib import suppress
from typing import Any

from evaluable.libraries import pytorch


def without_weights(model: Any) -> Any:
    """Returns all of a module that loading a checkpoint leaves as it is; any other model as it is.

    A new process starts with other random weights, and is still the same model.
    """
    if not pytorch.is_module(model):
        return model
    torch, module = sys.modules["torch"], pytorch.unwrapped(model)
    weights = [each for each in module.state_dict(keep_vars=True).values() if torch.is_tensor(each)]
    blanks = {id(each): torch.empty(0, dtype=each.dtype) for each in weights}
    twin = copy.deepcopy(module, blanks)
    for part in twin.modules():
        part.training = False
    is_lazy = torch.nn.parameter.is_lazy
    return twin, [(each.device.type, None if is_lazy(each) else [*each.shape]) for each in weights]


def precision_in_force() -> dict[str, str]:
    """Returns what the caller has changed of how modules compute, as by `torch.autocast`.

    Defaults are left out, so that it makes no difference whether PyTorch has been imported yet.
    """
    if (torch := sys.modules.get("torch")) is None:
        return {}
    found = {
        device: str(torch.get_autocast_dtype(device))
        for device in ("cpu", "cuda", "mps", "xpu")
        if torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    }
    if torch.get_default_dtype() != torch.float32:
        found["default"] = str(torch.get_default_dtype())
    # PyTorch refuses to say once the precision has been set for a single backend.
    with suppress(RuntimeError):
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            found["matmul"] = matmul
    return found


def unshuffled(batches: Any) -> Any:
    """Returns a DataLoader over the same rows in a fixed order, or else `batches` as they are.

    One that draws only some of its rows, or some twice, has no such order.
    """
    data = sys.modules.get("torch.utils.data")
    if data is None or type(batches) is not data.DataLoader:
        return batches
    grouping = batches.batch_sampler
    if type(grouping) is not data.BatchSampler or grouping.drop_last:
        return batches
    sampler, rows = grouping.sampler, None
    if type(sampler) is data.SubsetRandomSampler:
        rows = sorted(map(int, sampler.indices))
    elif type(sampler) is data.RandomSampler and not sampler.replacement:
        rows = list(range(len(sampler))) if len(sampler) == len(sampler.data_source) else None
    if rows is None:
        return batches
    return data.DataLoader(
        batches.dataset,
        grouping.batch_size,
        sampler=rows,
        num_workers=batches.num_workers,
        collate_fn=batches.collate_fn,
        worker_init_fn=batches.worker_init_fn,
        multiprocessing_context=batches.multiprocessing_context,
    )
