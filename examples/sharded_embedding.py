"""Trains an embedding table whose rows are spread over the ranks of torch.distributed.

    torchrun --standalone --nproc-per-node 2 examples/sharded_embedding.py

Every rank hands all global ids to strew, which skips those of the other shards. So nothing is
masked, sorted by owner or read back by the host. The ranks share strew's kernel cache, as any
processes do that have the same STREW_CACHE_DIR.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch import Tensor

import strew

ROWS, WIDTH, BATCH, STEPS, LEARNING_RATE, EPSILON = 1001, 32, 512, 20, 0.2, 1e-6


def from_all_ranks(mine: Tensor) -> Tensor:
    everyones = mine.new_empty(dist.get_world_size() * mine.shape[0], *mine.shape[1:])
    dist.all_gather_into_tensor(everyones, mine)
    return everyones


class Shard:
    """The rows of a table from `first` on. All ranks call together, with equally many ids."""

    def __init__(self, rows: Tensor, first: int) -> None:
        self.rows, self.first = rows, first
        self.squares = rows.new_zeros(len(rows))
        self.adagrad = strew.Formula.load(
            "rowwise_adagrad", index_base=first, no_negative=True, bounds="skip"
        )

    def look_up(self, ids: Tensor) -> Tensor:
        # Without no_negative, the shard whose base is 0 would take -1 for its last row.
        found = strew.gather(
            self.rows, from_all_ranks(ids), index_base=self.first, no_negative=True, bounds="skip"
        )
        mine = found.new_empty(ids.shape[0], found.shape[1])
        dist.reduce_scatter_tensor(mine, found)  # a skipped row is 0, so the sum is the owner's
        return mine

    def update(self, ids: Tensor, grad: Tensor) -> None:
        """Row-wise Adagrad on the rows of this shard that any rank has read."""
        self.adagrad(
            table=self.rows,
            squares=self.squares,
            ids=from_all_ranks(ids)[:, None],
            grad=from_all_ranks(grad),
            rate=LEARNING_RATE,
            epsilon=EPSILON,
        )


def join_ranks() -> torch.device:
    """NCCL needs a GPU for each rank. Gloo serves the CPU, and ranks that share a GPU."""
    gpus = torch.cuda.device_count()
    device = torch.device("cpu")
    if gpus > 0:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if gpus >= int(os.environ["LOCAL_WORLD_SIZE"]) else "gloo")
    return device


def train(device: torch.device) -> None:
    """Pulls the rows towards 1. A whole table in plain PyTorch checks every step."""
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    whole, squares = torch.randn(ROWS, WIDTH).to(device), torch.zeros(ROWS, device=device)
    first, end = ROWS * rank // ranks, ROWS * (rank + 1) // ranks
    shard = Shard(whole[first:end].clone(), first)

    torch.manual_seed(1 + rank)
    losses = []
    for _ in range(STEPS):
        ids = torch.randint(ROWS, (BATCH,), device=device)
        ids[::16] = -1  # padding: no shard owns it
        rows = shard.look_up(ids)
        grad = rows - 1
        shard.update(ids, grad)
        losses.append(float(grad.square().mean()))

        torch.testing.assert_close(rows, whole[ids] * (ids >= 0)[:, None])
        ids, grad = from_all_ranks(ids), from_all_ranks(grad)
        dense = torch.zeros_like(whole).index_add_(0, ids[ids >= 0], grad[ids >= 0])
        squares += dense.square().mean(1)
        whole -= LEARNING_RATE * dense / (squares.sqrt() + EPSILON)[:, None]
    torch.testing.assert_close(shard.rows, whole[first:end])

    counters = strew.counters()
    sys.stdout.write(  # in one piece, so that the ranks' lines do not mix
        f"rank {rank} on {device} over {dist.get_backend()}: rows {first} to {end - 1} match, "
        f"loss {losses[0]:.3f} -> {losses[-1]:.3f}, "
        f"{counters['compiles']} kernels compiled, {counters['cache_hits']} found in the cache\n"
    )


if __name__ == "__main__":
    if "LOCAL_RANK" not in os.environ:
        sys.exit(f"start it with: torchrun --standalone --nproc-per-node 2 {sys.argv[0]}")
    train(join_ranks())
    dist.destroy_process_group()
