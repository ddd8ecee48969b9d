"""The int8 model's passes, recorded once, and a batch that replays and searches in C++."""

import ctypes
import weakref
from array import array
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import MAX_BEAM_SIZE, MAX_POSITIONS, DecodeConfig
from nmt_cli.decoding.backends.int8 import Int8Backend, SourceSlots, attend_to_source
from nmt_cli.decoding.backends.protocol import Banned
from nmt_cli.decoding.jobs import Ended, Job
from nmt_cli.decoding.search import Hypothesis, length_penalty
from nmt_cli.kernels.recording import Recording, pointers
from nmt_cli.kernels.translation.slots import SlotIndex, Slots

_MOST_ROWS = MAX_POSITIONS  # of a recorded pass, so that the longest source fits
_FULL_ROWS = 256  # Larger steps gain nothing, and fall out of the cache.
_TURN_SECONDS = 0.002  # Quick steps run back to back for so long, without the interpreter's lock.
_DECODERS_KEPT = 4


class _StepKind(NamedTuple):
    """What a recorded step holds fixed."""

    beam_size: int
    banned: Banned
    output_layer: Any


class _Candidates(NamedTuple):
    """Where a recorded step leaves its result."""

    log_probs: int
    pieces: int
    width: int
    memory: tuple[np.ndarray, np.ndarray]


class _Passes:
    """The encoder and a decoder's step, on inputs that `Batch` of batch.h fills in."""

    def __init__(self, backend: Int8Backend) -> None:
        self._backend, self._model = backend, backend.model
        new_slots = partial(Slots, backend.kernels, self._model.config, backend.slots_per_batch)
        self._source = [new_slots() for _ in self._model.decoder]
        self._target = [new_slots() for _ in self._model.decoder]
        self._sizes = ctypes.c_int64(), ctypes.c_int64()  # rows, sentences
        self._pieces, self._positions = np.zeros((2, _MOST_ROWS), np.int64)
        self._new_slots = np.zeros(_MOST_ROWS, np.int32)
        self._by_row = SlotIndex.blank(_MOST_ROWS, backend.slots_per_batch)
        self._by_sentence = SlotIndex.blank(_MOST_ROWS, backend.slots_per_batch)
        self.inputs = pointers(  # a `StepInputs` of batch.h
            [
                *map(ctypes.addressof, self._sizes),
                *(each.ctypes.data for each in (self._pieces, self._positions, self._new_slots)),
                *self._by_row.addresses,
                *self._by_sentence.addresses,
            ]
        )
        self.encoder = self._record(self._encode)
        self._decoders: dict[_StepKind, Recording] = {}

    def decoder(self, kind: _StepKind) -> Recording[_Candidates]:
        if kind not in self._decoders:
            if len(self._decoders) == _DECODERS_KEPT:
                del self._decoders[next(iter(self._decoders))]
            step = partial(self._decode, kind, self._backend.allowed(kind.banned))
            self._decoders[kind] = self._record(step)
        return self._decoders[kind]

    def _record(self, work: Any) -> Recording:
        return Recording(self._backend.recorder, work, self._sizes, (_MOST_ROWS, _MOST_ROWS))

    def _encode(self, rows: int, sentences: int) -> None:
        # Until the projection fills them, the source's own slots serve each layer of the encoder.
        attend = partial(
            self._store_and_attend, self._source[0], self._by_sentence.first(sentences)
        )
        memory = self._model.encode(*self._fed(rows), attend)
        for slots, (keys, values) in zip(self._source, self._model.project(memory), strict=True):
            slots.store(keys, values, self._new_slots)

    def _decode(
        self, kind: _StepKind, allowed: np.ndarray, rows: int, sentences: int
    ) -> _Candidates:
        own_past = self._by_row.first(rows)
        source: list[Any] = [SourceSlots(slots, slots) for slots in self._source]
        hidden: Any = self._model.decode(
            *self._fed(rows),
            source,
            [partial(self._store_and_attend, slots, own_past) for slots in self._target],
            partial(attend_to_source, self._by_sentence.first(sentences)),
        )
        log_probs, pieces = found = kind.output_layer.candidates(
            hidden, allowed, self._model.special.end, kind.beam_size
        )
        return _Candidates(log_probs.ctypes.data, pieces.ctypes.data, pieces.shape[1], found)

    def _fed(self, rows: int) -> tuple[Tensor, Tensor]:
        return torch.from_numpy(self._pieces[:rows]), torch.from_numpy(self._positions[:rows])

    def _store_and_attend(
        self,
        slots: Slots,
        index: SlotIndex,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        by_distance: Tensor | None = None,
    ) -> Tensor:
        slots.store(k, v, self._new_slots)
        return slots.attend(q, index, by_distance)


class NativeBatch:
    """Sentences join and leave at any step, if their steps are of one kind.

    Each has slots set aside for its longest translation, so none ever has to make way for another.
    """

    def __init__(self, backend: Int8Backend) -> None:
        self._backend, self._kernels = backend, backend.recorder.kernels
        self._passes = _Passes(backend)
        self._handle = self._kernels.batch_new(self._passes.inputs, _MOST_ROWS)
        # At exit, a daemon thread may still be searching.
        weakref.finalize(self, self._kernels.batch_delete, self._handle).atexit = False
        self._add = _keeping_the_lock(self._kernels.batch_add)
        self._take = _keeping_the_lock(self._kernels.batch_take)
        self._jobs: dict[int, tuple[Job, ctypes.Array]] = {}  # with the penalties that C++ reads
        self._free_slots = backend.slots_per_batch
        self._kind = _StepKind(0, (), None)
        self._scores = (ctypes.c_float * MAX_BEAM_SIZE)()
        self._lengths = (ctypes.c_int32 * MAX_BEAM_SIZE)()
        self._pieces = np.empty((MAX_BEAM_SIZE, MAX_POSITIONS), np.int32)
        self._results = self._scores, self._lengths, self._pieces.ctypes.data, MAX_POSITIONS

    def add(self, job: Job) -> bool:
        rules, config = job.rules, job.rules.config
        output_layer = self._backend.output_layer(rules.prompt)
        kind = _StepKind(config.beam_size, rules.banned, output_layer)
        if rules.sampling or job.slots > self._free_slots:
            return False
        if self._jobs and (kind != self._kind or len(self._jobs) >= _FULL_ROWS // config.beam_size):
            return False
        self._check(job)
        source, prefix = array("i", job.source), array("i", rules.prefix)
        penalties = _length_penalties(config)
        self._add(
            self._handle,
            id(job),
            *source.buffer_info(),
            *prefix.buffer_info(),
            config.beam_size,
            rules.n_best,
            self._backend.special.end,
            config.min_length,
            job.limit,
            job.full_length,
            config.no_repeat,
            *rules.pruning,
            penalties,
        )
        self._jobs[id(job)], self._kind = (job, penalties), kind
        self._free_slots -= job.slots
        return True

    def remove(self, job: Job) -> None:
        self._kernels.batch_remove(self._handle, id(job))
        self._forget(id(job))

    def advance(self) -> Ended:
        encoder, decoder = self._passes.encoder, self._passes.decoder(self._kind)
        log_probs, pieces, width, _ = decoder.result
        count = self._kernels.batch_advance(
            self._handle, encoder.calls, decoder.calls, log_probs, pieces, width, _TURN_SECONDS
        )
        return [self._take_ended() for _ in range(count)]

    def _take_ended(self) -> tuple[Job, list[Hypothesis]]:
        number = ctypes.c_int64()
        count = self._take(self._handle, ctypes.byref(number), *self._results)
        hypotheses = [
            Hypothesis(self._pieces[place, : self._lengths[place]].tolist(), self._scores[place])
            for place in range(count)
        ]
        return self._forget(number.value), hypotheses

    def _forget(self, number: int) -> Job:
        job, _ = self._jobs.pop(number)
        self._free_slots += job.slots
        return job

    def _check(self, job: Job) -> None:
        """The kernels check no bounds themselves."""
        pieces = [*job.source, *job.rules.prefix]
        are_known = min(pieces) >= 0 and max(pieces) < self._backend.output.outputs
        if not are_known or max(len(job.source), job.steps) > MAX_POSITIONS:
            raise IndexError("A piece or a position lies outside the model's tables.")
        if job.rules.n_best > MAX_BEAM_SIZE:
            raise IndexError("There is no room for so many hypotheses.")


@lru_cache
def _length_penalties(config: DecodeConfig) -> ctypes.Array:
    table = [float(length_penalty(length, config)) for length in range(MAX_POSITIONS + 1)]
    return (ctypes.c_double * len(table))(*table)


def _keeping_the_lock(function: Any) -> Any:
    """Getting the interpreter's lock back from another thread takes longer than a quick call."""
    address = ctypes.cast(function, ctypes.c_void_p).value
    return ctypes.PYFUNCTYPE(function.restype, *function.argtypes)(address or 0)
