"""All gradients in one buffer, summed over the ranks while the backward pass goes on.

DistributedDataParallel does the same, but cannot recover once a rank runs out of memory in the
middle of a pass, and needs a batch on every rank.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn

from nmt_cli.model import Transformer
from nmt_cli.training.distributed.ranks import Ranks

_BUCKET_SIZE = 1 << 22  # numbers sent at once


@dataclass
class _Bucket:
    start: int
    end: int = 0
    parameters: int = 0
    arrived: int = 0


class Gradients:
    def __init__(self, model: Transformer, ranks: Ranks) -> None:
        backwards = [each for each in _in_order_of_use(model)[::-1] if each.requires_grad]
        self.flat = backwards[0].new_zeros(sum(parameter.numel() for parameter in backwards))
        self._ranks = ranks
        self._buckets: list[_Bucket] = []
        self._in_flight: list[Callable[[], None]] = []
        self._is_last_pass = False
        end = 0
        for parameter in backwards:
            start, end = end, end + parameter.numel()
            parameter.grad = self.flat[start:end].view_as(parameter)
            if ranks.joined:
                if not self._buckets or end - self._buckets[-1].start > _BUCKET_SIZE:
                    self._buckets.append(_Bucket(start))
                bucket = self._buckets[-1]
                bucket.end, bucket.parameters = end, bucket.parameters + 1
                parameter.register_post_accumulate_grad_hook(partial(self._arrived, bucket))

    def expect_last_pass(self) -> None:
        """The next backward pass completes this rank's sum, so buckets may leave as they fill."""
        self._is_last_pass = True

    def sum_over_ranks(self) -> None:
        """Every rank sends every bucket exactly once, whatever became of its backward pass."""
        for bucket in self._buckets[len(self._in_flight) :]:
            self._send(bucket)
        for wait, bucket in zip(self._in_flight, self._buckets, strict=True):
            wait()
            bucket.arrived = 0
        self._in_flight, self._is_last_pass = [], False

    def _arrived(self, bucket: _Bucket, _: Tensor) -> None:
        if self._is_last_pass:
            bucket.arrived += 1
            for waiting in self._buckets[len(self._in_flight) :]:  # in one order on all ranks
                if waiting.arrived < waiting.parameters:
                    break
                self._send(waiting)

    def _send(self, bucket: _Bucket) -> None:
        self._in_flight.append(self._ranks.start_sum(self.flat[bucket.start : bucket.end]))


def _in_order_of_use(model: Transformer) -> list[nn.Parameter]:
    """The source's keys and values are projected for all decoder layers before any of them runs."""

    def stage(name: str) -> int:
        if not name.startswith("decoder"):
            return 0
        return 1 if ".source_attention.sublayer.w_kv." in name else 2

    return [p for _, p in sorted(model.named_parameters(), key=lambda pair: stage(pair[0]))]
