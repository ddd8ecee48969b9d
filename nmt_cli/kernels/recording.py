"""Records the kernel calls that some Python makes, as a CUDA graph does, for C++ to replay."""

import ctypes
import math
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from nmt_cli.kernels import Kernels
from nmt_cli.kernels.translation.linear import aligned_zeros

Result = TypeVar("Result")

# All else that torch can do with a tensor would be done once, and be missing from each replay.
_COMPUTE_NOTHING = frozenset(
    {"__get__", "__len__", "data_ptr", "flatten", "split_with_sizes", "stride", "unflatten", "view"}
)


class _Call(NamedTuple):
    name: str
    arguments: tuple[Any, ...]


class Recorder:
    """Stands in for `Kernels`. While a thread records, its calls are noted and not made."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        self._thread = threading.local()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.kernels, name)
        # A function with a result only answers a question, such as how large a buffer must be.
        if name in self.kernels.callers and found.restype is None:
            found = partial(self._call, name, found)
        setattr(self, name, found)
        return found

    def _call(self, name: str, kernel: Callable[..., None], *arguments: Any) -> None:
        if (calls := getattr(self._thread, "calls", None)) is None:
            kernel(*arguments)
        else:
            calls.append(_Call(name, arguments))

    def note_calls(
        self, work: Callable[[], Result], pool: "BufferPool"
    ) -> tuple[list[_Call], Result]:
        calls = self._thread.calls = []
        try:
            with torch.inference_mode(), pool:
                return calls, work()
        finally:
            self._thread.calls = None


class BufferPool(TorchFunctionMode):
    """Serves `torch.empty` from memory that outlives the tensors, so that a replay can use it.

    A tensor that dies leaves its buffer to the next of its size, which keeps a replay in the cache.
    """

    def __init__(self) -> None:
        super().__init__()
        self._free: dict[int, list[np.ndarray]] = defaultdict(list)

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is torch.empty:
            shape = args if isinstance(args[0], int) else args[0]
            return self._empty(shape, kwargs.get("dtype", torch.float32))
        if func.__name__ not in _COMPUTE_NOTHING:
            raise TypeError(f"torch's {func.__name__} is no kernel, so it cannot be recorded.")
        return func(*args, **kwargs)

    def _empty(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        size = math.prod(shape) * dtype.itemsize
        free = self._free[size]
        buffer = free.pop() if free else aligned_zeros(size)
        lent = buffer[:]  # It lives as long as the tensor, or any view of it.
        weakref.finalize(lent, free.append, buffer)
        return torch.frombuffer(lent, dtype=dtype).view(shape)


class Recording(Generic[Result]):
    """The calls that `work(*sizes)` makes, which can be replayed for any sizes up to `largest`.

    A replay reads the sizes from `variables`. To learn which arguments stand for them, the work is
    also recorded at small sizes. The calls hold mere addresses, so the recording keeps `work`
    alive, and all memory that it does not allocate must be reachable from it.
    """

    def __init__(
        self,
        recorder: Recorder,
        work: Callable[..., Result],
        variables: Sequence[ctypes.c_int64],
        largest: Sequence[int],
    ) -> None:
        small = range(2, 2 + len(variables))
        variable_for = dict(zip(zip(largest, small, strict=True), variables, strict=True))
        small_calls, _ = recorder.note_calls(partial(work, *small), BufferPool())
        self._pool = BufferPool()
        calls, self.result = recorder.note_calls(partial(work, *largest), self._pool)
        if [call.name for call in calls] != [call.name for call in small_calls]:
            raise TypeError("The kernels that are called must not depend on the sizes.")

        self._held: list[Any] = [work]
        fields = []  # Each three are a `Call` of interface.h.
        for (name, arguments), (_, small_arguments) in zip(calls, small_calls, strict=True):
            kernel = getattr(recorder.kernels, name)
            values = [
                _stored(kind, value, small_value, variable_for)
                for kind, value, small_value in zip(
                    kernel.argtypes, arguments, small_arguments, strict=True
                )
            ]
            addresses = pointers([ctypes.addressof(value) for value in values])
            self._held += [values, addresses]
            function = ctypes.cast(kernel, ctypes.c_void_p).value
            fields += [recorder.kernels.callers[name], function, ctypes.addressof(addresses)]
        self.calls = pointers([*fields, None, None, None])


def _stored(
    kind: type, value: Any, small_value: Any, variable_for: dict[tuple[int, int], ctypes.c_int64]
) -> ctypes.c_int64 | ctypes.c_float | ctypes.c_void_p:
    """An argument as a replay reads it."""
    if kind is ctypes.c_void_p:
        return ctypes.c_void_p(value)
    if value == small_value:
        return ctypes.c_float(value) if kind is ctypes.c_float else ctypes.c_int64(value)
    if kind is ctypes.c_float or (value, small_value) not in variable_for:
        raise TypeError("A kernel's argument must be a constant, or one of the sizes.")
    return variable_for[value, small_value]


def pointers(addresses: Sequence[int | None]) -> ctypes.Array:
    return (ctypes.c_void_p * len(addresses))(*addresses)
