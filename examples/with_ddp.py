"""On several devices or machines: torchrun --nproc-per-node 2 examples/with_ddp.py"""

from torch import distributed as dist
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler

import demo
import vita_aug
from loop import join_ranks


def main() -> tuple[nn.Module, vita_aug.MultiSourceBatch]:
    device = join_ranks()
    model, optimiser = demo.model_and_optimiser()
    model = nn.parallel.DistributedDataParallel(model.to(device))
    # One seed for all: each rank still draws differently.
    multi = vita_aug.MultiSourceBatch(model=model, mean=demo.MEAN, std=demo.STD, seed=0)
    dataset = demo.Digits()
    sampler = DistributedSampler(dataset)
    for epoch in range(demo.EPOCHS):
        sampler.set_epoch(epoch)
        for x, y in DataLoader(dataset, demo.BATCH_SIZE, sampler=sampler):
            batch = multi(x.to(device), y.to(device))
            demo.descend(optimiser, batch.loss(model(batch.images)))
    if dist.get_rank() == 0:
        demo.report(model)
    return model, multi


if __name__ == "__main__":
    main()
    dist.destroy_process_group()
