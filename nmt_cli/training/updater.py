"""One update of the weights: forward, backward, the sum over ranks, and the optimiser's step."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.data.batching import fit_to_device, padded_size, share_of
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.devices import is_out_of_memory
from nmt_cli.errors import NmtError
from nmt_cli.model import Transformer
from nmt_cli.training.compiled import compiled_pass
from nmt_cli.training.distributed.gradients import Gradients
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.dropout import WordDropout
from nmt_cli.training.loss import Objective
from nmt_cli.training.optimizer import Optimizer
from nmt_cli.training.passes import fastest_pass
from nmt_cli.training.rows import ALL_ROWS, PieceRows

_SCALE_GROWTH_INTERVAL = 1000  # updates
_MAX_SKIPPED_IN_A_ROW = 20


class Outcome(NamedTuple):
    tokens: int  # real target tokens, over all ranks
    loss: float | None  # per token, unsmoothed; None if the update was skipped


class Updater:
    def __init__(
        self,
        model: Transformer,
        state: TrainingState,
        precision: str,
        ranks: Ranks,
        reporter: Reporter = SILENT,
        compiled: bool = False,
        rows: PieceRows = ALL_ROWS,
        prompt_pieces: Sequence[int] = (),
    ) -> None:
        self.model = model.to(ranks.device)
        make_pass = compiled_pass if compiled else fastest_pass
        self.run_pass = make_pass(self.model, precision)
        self.state, self.config = state, state.recipe.train
        self.rows = rows
        prompt_rows = rows.of_pieces(np.array(prompt_pieces, int)).tolist()
        self.word_dropout = WordDropout(self.config.word_dropout, tuple(prompt_rows))
        self.precision, self.ranks, self.reporter = precision, ranks, reporter
        self.gradients = Gradients(self.model, ranks)
        self.optimizer = Optimizer(self.model, self.config, precision, rows.frozen)
        self.max_tokens = self.config.max_tokens  # falls when memory runs out

    def loss(self, pairs: EncodedPairs, batch: np.ndarray, scale: float = 1.0) -> Tensor:
        """Returns the summed, unsmoothed loss. Training also adds up `scale` × the gradient."""
        config = self.config
        source, target = (self.rows.of_pieces(side) for side in pairs.padded(batch))
        if not self.model.training:
            return self.run_pass(source, target, Objective(config.label_smoothing, 0, scale))
        objective = Objective(config.label_smoothing, config.rdrop, scale)
        return self.run_pass(source, target, objective, self.word_dropout)

    def try_largest_batch(self, pairs: EncodedPairs) -> None:
        """Finds out now, not in an hour, whether batches must be split."""
        special = pairs.special
        source, target = (
            [special.unknown] * (int(length) - 1) for length in pairs.lengths.max(axis=0)
        )
        longest = EncodedPairs.of([(source, target)], max(astuple(special)) + 1, special)
        shape = self.state.shape
        share = math.ceil(shape.batches / self.ranks.size) * shape.batch_tokens
        width = int(longest.lengths.max())
        count = max(1, min(share, self.max_tokens) // width)
        while self._accumulate(longest, [np.zeros(count, int)], 1.0, overlap=False) is None:
            count = max(1, self.max_tokens // width)
            self.max_tokens = count * width  # no more than is tried

    def update(self, pairs: EncodedPairs, batches: list[np.ndarray], rate: float) -> Outcome:
        # Every rank knows the whole update, so the global token count needs no collective.
        tokens = sum(int(pairs.lengths[batch, 1].sum()) for batch in batches)
        share = share_of(batches, self.ranks.rank, self.ranks.size)
        loss_scale = self.state.loss_scale if self.precision == "fp16" else 1.0
        while True:
            own = self._accumulate(pairs, share, loss_scale / tokens, overlap=True)
            self.gradients.sum_over_ranks()
            loss, out_of_memory = self.ranks.sum(0 if own is None else own.item(), own is None)
            if not out_of_memory:  # Otherwise all ranks do the update again.
                break
        # The summed gradient is the same on all ranks, so they all skip or none does.
        norm = torch.linalg.vector_norm(self.gradients.flat).item() / loss_scale
        is_finite = math.isfinite(norm) and math.isfinite(loss)
        if is_finite:
            clip = self.config.clip_norm / norm if 0 < self.config.clip_norm < norm else 1
            if clip != loss_scale:
                self.gradients.flat.mul_(clip / loss_scale)
            self.optimizer.step(rate)
        self._count_update(is_finite)
        return Outcome(tokens, loss / tokens if is_finite else None)

    def _accumulate(
        self, pairs: EncodedPairs, share: list[np.ndarray], scale: float, overlap: bool
    ) -> Tensor | None:
        """Sets this rank's gradients and returns its loss, or None if memory ran out."""
        self.model.train()
        self.gradients.flat.zero_()
        total = self.gradients.flat.new_zeros(())
        parts = fit_to_device(share, pairs.lengths, self.max_tokens)
        for number, part in enumerate(parts):
            self._seed(number)
            if overlap and part is parts[-1]:
                self.gradients.expect_last_pass()
            try:
                total += self.loss(pairs, part, scale)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                self.shrink_batches(pairs.lengths[part])
                return None
        return total

    def shrink_batches(self, failed: np.ndarray) -> None:
        """Halves the batches, after one with these lengths ran out of memory."""
        if len(failed) == 1:
            raise NmtError(
                f"One sentence pair of {failed.max()} pieces does not fit in the memory of "
                f"{self.ranks.device}.\nChoose a smaller recipe, or free some memory."
            )
        self.max_tokens = padded_size(failed) // 2
        self.reporter.warn(
            f"Out of memory on {self.ranks.device}: splitting batches at {self.max_tokens:,} "
            "tokens. Updates stay the same."
        )

    def _seed(self, part: int) -> None:
        entropy = np.random.SeedSequence([self.config.seed, self.state.step, self.ranks.rank, part])
        seed = int(entropy.generate_state(1)[0])
        # torch.manual_seed also seeds every kind of device that is absent, which takes long.
        torch.default_generator.manual_seed(seed)
        if self.ranks.device.type in ("cuda", "mps"):
            torch.get_device_module(self.ranks.device).manual_seed(seed)

    def _count_update(self, is_finite: bool) -> None:
        state = self.state
        state.step += 1
        state.skipped_in_a_row = 0 if is_finite else state.skipped_in_a_row + 1
        if self.precision == "fp16" and not is_finite:
            state.loss_scale /= 2
        elif self.precision == "fp16" and state.step % _SCALE_GROWTH_INTERVAL == 0:
            state.loss_scale *= 2
        if state.skipped_in_a_row >= _MAX_SKIPPED_IN_A_ROW:
            raise NmtError(
                f"The gradient was not finite in {state.skipped_in_a_row} updates in a row, up to "
                f"update {state.step:,}.\nRun again with a lower train.learning_rate, or with "
                "--precision bf16 or fp32; the checkpoints are intact."
            )
