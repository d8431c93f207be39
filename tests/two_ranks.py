"""Run by torchrun, from test_stacks.py."""

import torch
from torch import distributed as dist
from torch import nn
from torch.utils.data import DataLoader

import demo
import with_ddp
from helpers import classifier, pictures
from vita_aug import VitaTransform


def same_on_both_ranks(tensor):
    both = [None, None]
    dist.all_gather_object(both, tensor.cpu())
    return torch.equal(*both)


if __name__ == "__main__":
    model, multi = with_ddp.main()
    assert all(same_on_both_ranks(weight.detach()) for weight in model.parameters())
    for seed in (None, 0):
        torch.manual_seed(0)
        transform = VitaTransform(seed=seed)
        assert not same_on_both_ranks(transform(pictures()))
        (in_worker,) = DataLoader([pictures()], None, num_workers=1, collate_fn=transform)
        assert not same_on_both_ranks(in_worker)
    parent = nn.parallel.DistributedDataParallel(nn.Sequential(VitaTransform(), classifier()))
    for _ in range(2):  # an unused parameter would fail the second step
        parent(pictures()).sum().backward()
    if dist.get_rank() == 0:  # a collective in the attack would leave this waiting
        multi(*next(iter(DataLoader(demo.Digits(), 8))))
    dist.barrier()
    dist.destroy_process_group()
