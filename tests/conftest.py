import os

# Before huggingface_hub is imported: no test may reach the network.
os.environ["HF_HUB_OFFLINE"] = "1"

import pytest
import torch

from helpers import write_image_folder

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def device(request):
    return torch.empty(0, device=request.param).device


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def image_folder(tmp_path):
    return write_image_folder(tmp_path / "images")
