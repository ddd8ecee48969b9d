from dataclasses import replace

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import Checkpoint
from nmt_cli.checkpoint.validation_metrics import Validation


def test_pruning_keeps_the_best_and_what_averaging_needs(unbroken, tmp_path):
    template, run = Run(unbroken).checkpoints()[0], Run(tmp_path)
    model = Model.load(template.folder)
    for step, bleu in enumerate([1, 9, 2, 3, None, 3, 4, 4, 4, None, 5, 5, 5], start=1):
        validation = Validation(bleu, 1.0) if bleu else None
        Checkpoint.write(
            run.checkpoint_folder(step), model, {}, replace(template.state, step=step), validation
        )
        run.prune(keep_last=6)
    assert [checkpoint.state.step for checkpoint in run.checkpoints()] == [2, 7, 8, 9, 11, 12, 13]
    assert run.best().state.step == 2
