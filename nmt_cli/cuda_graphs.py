"""Records a function's kernel launches once, for the GPU to replay without Python."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


def capture(step: Callable[[], Result], pool: Any = None) -> Callable[[], Result]:
    """Runs `step` once, so that the libraries choose and allocate, and then records it.

    Each replay reads the same tensors, and overwrites the same result. Graphs may share a `pool`
    of memory if each result is used before the next replay of any of them.
    """
    stream = _side_stream(torch.cuda.current_device())
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            step()
    finally:
        torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    # By default, another thread's use of CUDA, such as NCCL's, would break the capture.
    with torch.cuda.graph(graph, pool, stream, capture_error_mode="thread_local"):
        result = step()

    def replay() -> Result:
        graph.replay()
        return result

    return replay


@cache  # cuBLAS keeps a workspace for each stream that it has seen.
def _side_stream(device: int) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
