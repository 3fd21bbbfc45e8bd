"""A GPU's rules without a GPU: tensors that say they are on MPS, and are computed on the CPU."""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("mps", 0)
# These take tensors from both sides.
CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "__set__", "expand_as", "view_as"}


def on_device(tensor):
    """The mark is on its memory, so that views and `parameter.data = ...` carry it along."""
    return tensor.layout == torch.strided and hasattr(tensor.untyped_storage(), "on_device")


def mark(result):
    for tensor in tensors_in(result):
        if tensor.dtype == torch.float64:
            raise TypeError("The device has no float64.")
        tensor.untyped_storage().on_device = True
    return result


def tensors_in(value):
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, Tensor)]


def is_device(device):
    return device is not None and torch.device(device).type == DEVICE.type


class StandInDevice(TorchFunctionMode):
    """Inside it, mixed devices, `.numpy()` and float64 fail as they would on a GPU."""

    def __init__(self):
        super().__init__()
        self.calls = 0  # that ran on the device
        self.fetched = set()  # the memory of tensors that were read from the CPU

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if name == "__get__":
            return self._attribute(function, args[0])
        if name in ("cpu", "tolist", "item"):
            self.fetched.add(args[0].untyped_storage())
        if name in ("to", "cpu"):
            return self._move(name, args[0], args[1:], kwargs)
        if name in CROSSING or name == "_parse_to":
            return function(*args, **kwargs)
        given = tensors_in((args, kwargs))
        there = any(map(on_device, given))
        if (device := kwargs.get("device")) is not None:  # it makes a tensor, or a copy of one
            there = is_device(device)
            made = function(*args, **kwargs | {"device": "cpu" if there else device}).clone()
            return self._ran(made, kwargs) if there else made
        if not there:
            return function(*args, **kwargs)
        if name in ("numpy", "__array__"):
            raise TypeError("A tensor on the device cannot become an array.")
        if name in ("__getitem__", "__setitem__"):  # an index may stay on the CPU
            mixed = not on_device(args[0]) and any(map(on_device, tensors_in(args[1])))
            if name == "__setitem__" and tensors_in(args[1]):
                mixed |= _are_mixed([args[0], *tensors_in(args[2])])
        else:
            mixed = _are_mixed(given)
        if mixed:
            raise RuntimeError(f"{name} was given tensors on two devices.")
        return self._ran(function(*args, **kwargs), kwargs)

    def _ran(self, result, kwargs):
        if kwargs.get("generator") is not None:
            raise RuntimeError("A generator of the CPU cannot draw on the device.")
        self.calls += 1
        return mark(result)

    def _attribute(self, getter, tensor):
        value, name = getter(tensor), getter.__self__.__name__
        if not on_device(tensor):
            return value
        return {"device": DEVICE, "is_cpu": False, "is_mps": True}.get(name, mark(value))

    def _move(self, name, tensor, args, kwargs):
        kwargs = {key: value for key, value in kwargs.items() if key != "copy"}
        device, dtype, *_ = (
            ("cpu", None) if name == "cpu" else torch._C._nn._parse_to(*args, **kwargs)
        )
        if args and isinstance(args[0], Tensor):
            device = DEVICE if on_device(args[0]) else device
        there = on_device(tensor) if device is None else is_device(device)
        moved = tensor.to(None if there else device, dtype, copy=there != on_device(tensor))
        return mark(moved) if there else moved


@contextmanager
def on_the_device(hardware):
    """The product's module `hardware` chooses the stand-in, and must then use it."""
    with (
        patch.dict("os.environ", MULTICAP_DEVICE=str(DEVICE)),
        patch.object(hardware, "MPS_TORCH", "0"),
        patch.object(torch.backends.mps, "is_macos_or_newer", lambda *_: True),  # torch 2.9 asks
        StandInDevice() as device,
    ):
        yield device
    assert device.calls > 20  # more than the probe of the device


def _are_mixed(tensors):
    """A single number may stay on the CPU."""
    return len({on_device(tensor) for tensor in tensors if tensor.dim() or on_device(tensor)}) > 1
