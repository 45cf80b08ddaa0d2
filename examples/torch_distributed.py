"""Each rank of `torch.distributed` scores its own rows, and the accumulators merge exactly."""

import tempfile

import torch
import torch.distributed as dist

import evaluable as ev

RANKS, METRICS = 2, ["accuracy", "log_loss", "roc_auc"]
torch.manual_seed(0)
logits = torch.randn(10_001)
truth = torch.rand(10_001) < logits.sigmoid()


def run(rank, meeting_place):
    dist.init_process_group("gloo", f"file://{meeting_place}", rank=rank, world_size=RANKS)
    mine = ev.Accumulator(METRICS)
    # No padding to equal lengths, which would count some rows twice.
    mine.update(truth[rank::RANKS], logits=logits[rank::RANKS])

    gathered = [None] * RANKS
    dist.all_gather_object(gathered, mine.to_bytes())
    merged = ev.Accumulator(METRICS)
    for each in gathered:
        merged.merge(ev.Accumulator.from_bytes(each))
    if rank == 0:
        print(merged.rows, merged.result()["roc_auc"], ev.metrics.roc_auc(truth, logits))
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run, (f"{folder}/ranks",), RANKS)
