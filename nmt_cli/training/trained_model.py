"""The weights that a run trains, and the whole model that its checkpoints hold."""

from dataclasses import replace

import torch
from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.data.dataset import Dataset
from nmt_cli.model import Transformer
from nmt_cli.training.input_limits import input_limits
from nmt_cli.training.new_pieces import PIECE_TABLES, grown_table
from nmt_cli.training.rows import PieceRows
from nmt_cli.training.start import Start
from nmt_cli.training.warm_start import lowest_layers
from nmt_cli.vocabulary.directions import Directions


class TrainedModel:
    def __init__(self, start: Start, dataset: Dataset, rows: PieceRows) -> None:
        recipe, self._vocabulary, self._rows = start.state.recipe, dataset.vocabulary, rows
        earlier = Model.load(start.weights) if start.weights else None
        if earlier and start.is_warm:
            earlier = replace(earlier, weights=lowest_layers(earlier.weights, recipe.model))
        # Only its description is kept, so that its weights take no memory.
        self._earlier = replace(earlier, weights={}) if earlier else None
        inherited = None if start.is_warm else earlier
        self._record = ModelRecord(
            recipe.model,
            recipe.decode,
            self._vocabulary.record,
            _directions(inherited, dataset),
            input_limits(dataset, recipe.train, inherited.limits if inherited else None),
            earlier.record.licence if earlier else None,
        )
        weights = self._first_weights(earlier, recipe.train.seed)
        self._whole_tables: dict[str, Tensor] = {}
        if rows.pieces is not None:
            self._whole_tables = {name: weights[name] for name in PIECE_TABLES if name in weights}
            weights |= {name: table[rows.pieces] for name, table in self._whole_tables.items()}
        special = rows.of_special(self._vocabulary.special)
        self.transformer = Transformer.from_weights(recipe.model, weights, special)
        if rows.frozen:
            self._freeze_embeddings()

    def whole(self) -> Model:
        """Shares its weights with `transformer`, so it holds only until the next update."""
        weights = self.transformer.state_dict()
        for name, table in self._whole_tables.items():
            table[self._rows.pieces] = weights[name].cpu()
        return Model(self._record, self._vocabulary, weights | self._whole_tables)

    def as_it_came(self) -> Model:
        """Before the first update, this is the model to fine-tune, without any new pieces.

        A model that lacks the direction cannot be asked for it without them, and keeps them.
        """
        assert self._earlier
        whole, earlier = self.whole(), self._earlier
        if not self._record.directions.pieces() <= earlier.vocabulary.ids.keys():
            return whole.with_record(limits=earlier.limits)
        weights = dict(whole.weights)
        for name in weights.keys() & PIECE_TABLES:
            weights[name] = weights[name][: len(earlier.vocabulary)]
        return Model(replace(self._record, limits=earlier.limits), earlier.vocabulary, weights)

    def _first_weights(self, earlier: Model | None, seed: int) -> dict[str, Tensor]:
        if earlier is None:
            torch.manual_seed(seed)
            transformer = Transformer(self._record.model, len(self._vocabulary))
            return transformer.initialize().state_dict()
        weights = {}
        for name, tensor in earlier.weights.items():
            if name in PIECE_TABLES:
                weights[name] = grown_table(tensor, earlier, self._vocabulary, seed)
            else:
                weights[name] = tensor.to(torch.float32, copy=True)
        return weights

    def _freeze_embeddings(self) -> None:
        """A table with new rows keeps its gradient, and the optimiser moves only those rows."""
        for name, parameter in self.transformer.named_parameters():
            lacks_new_rows = name in PIECE_TABLES and len(parameter) == self._rows.frozen
            if lacks_new_rows or name.endswith(".positions"):
                parameter.requires_grad_(False)


def _directions(earlier: Model | None, dataset: Dataset) -> Directions:
    if earlier:
        directions = earlier.record.directions.tuned_for(dataset.all_languages)
        if all(map(directions.has_prompt_of, dataset.directions)):
            return directions
    return Directions.of(dataset.directions)
