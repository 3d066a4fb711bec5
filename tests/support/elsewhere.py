"""A stand-in for a GPU. Its tensors hold real numbers, and refuse to mix with the CPU's.

They claim torch's `meta` device. It shows stray tensors and reads, and nothing of CUDA itself.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
#: As on a GPU, these may take tensors from the CPU.
MIXING = {aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Far(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @torch.inference_mode(False)
    def __new__(cls, held):
        far = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device="meta"
        )
        far.held = held
        return far

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        raise AssertionError("used outside of `with Elsewhere()`")


class Elsewhere(TorchDispatchMode):
    #: Numbers read back and tensors sent over, either of which a CUDA graph cannot hold.
    crossings = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        is_far = any(isinstance(each, Far) for each in tensors)
        asked = kwargs.get("device")
        goes_far = asked.type == "meta" if asked else is_far
        if not (is_far or goes_far):
            return function(*args, **kwargs)
        near = [each for each in tensors if not isinstance(each, Far) and each.ndim]
        if is_far and near:
            assert function.overloadpacket in MIXING, f"{function} mixes devices"
            assert isinstance(args[0], Far) or function is aten.copy_.default
        if asked:
            kwargs["device"] = torch.device("cpu")
        held, held_kwargs = tree_map_only(Far, lambda far: far.held, (args, kwargs))
        result = function(*held, **held_kwargs)
        self.crossings += bool(near or not goes_far or function is aten._local_scalar_dense.default)
        if result is None or not goes_far:
            return result
        wrapped = tree_map_only(torch.Tensor, Far, result)
        return return_and_correct_aliasing(function, args, kwargs, wrapped) if is_far else wrapped
