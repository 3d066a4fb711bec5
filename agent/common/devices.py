"""Where the large networks are worked. All weights live on the CPU, and visit a GPU to learn."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from uema.agent.common.readings import Array


class Movable(Protocol):
    """Weights that can visit another device."""

    def move_to(self, device: str) -> None: ...


@dataclass(frozen=True)
class Device:
    """A torch device, and the arithmetic that is used there."""

    name: str = "cpu"
    #: bf16, fused attention and CUDA graphs. Without them a GPU is only `bench`'s baseline.
    tuned: bool = False

    @staticmethod
    def named(name: str) -> "Device":
        if name == "cuda" and not torch.cuda.is_available():
            cause = "sees no GPU" if torch.version.cuda else "was built without CUDA"
            raise ValueError(f"cuda was asked for, but torch {cause}; use --device cpu")
        return Device(name, tuned=name == "cuda")

    def is_shared(self) -> bool:
        """Whether a second process may use it beside this one."""
        if self.name != "cuda":
            return True
        torch.zeros(1, device=self.name)
        probe = [sys.executable, "-P", "-c", "import torch; torch.zeros(1, device='cuda')"]
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0

    def choose_kernels(self) -> None:
        """For this whole process, since gradients are worked out beyond `arithmetic`."""
        if self.name == "cuda":
            # cuDNN's attention can give NaN gradients at lengths of 64 modulo 128.
            torch.backends.cuda.enable_cudnn_sdp(False)
            # cuDNN's GRUs take TF32 unless told not to, which is not plain float32.
            torch.backends.cudnn.allow_tf32 = self.tuned

    def arithmetic(self) -> AbstractContextManager[Any]:
        """That of the forward model's blocks. Weights and all else stay float32."""
        if self.tuned:
            # A CUDA graph would go on reading a cached cast of weights that have been replaced.
            return torch.autocast(self.name, torch.bfloat16, cache_enabled=False)
        return nullcontext() if self.name == "cpu" else sdpa_kernel(SDPBackend.MATH)

    @contextmanager
    def hosting(self, guest: Movable) -> Iterator[None]:
        if self.name == "cpu":
            yield
            return
        guest.move_to(self.name)
        try:
            yield
        finally:
            guest.move_to("cpu")


CPU = Device()


def move(network: nn.Module, device: str) -> None:
    """With the constants that it holds as plain attributes."""
    network.to(device)
    for module in network.modules():
        for name, value in vars(module).items():
            if torch.is_tensor(value):
                setattr(module, name, value.to(device))


def to_device_of(tensor: Tensor, array: Array) -> Tensor:
    """The array on that tensor's device, without waiting for the work under way there."""
    return torch.from_numpy(array).to(tensor.device, non_blocking=True)
