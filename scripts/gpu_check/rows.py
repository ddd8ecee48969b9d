"""The rows of the table, in order."""

from functools import partial
from pathlib import Path

from scripts.gpu_check import speed, training, translation
from scripts.gpu_check.machine import describe_machine
from scripts.gpu_check.table import Row

_LONG = 300  # seconds, for a row that compiles or that trains the paper's models


def all_rows(device: str, work: Path) -> list[Row]:
    task = training.Task(device, work / "data", work / "reference")
    return [
        Row("machine", partial(describe_machine, device)),
        Row("reference: fp32 on the CPU", task.train_reference),
        Row("training in fp32", partial(task.compare_precision, "fp32")),
        Row("training in bf16", partial(task.compare_precision, "bf16")),
        Row("training in fp16", partial(task.compare_precision, "fp16")),
        Row("the loss falls", task.see_loss_fall),
        Row("resuming", task.resume),
        Row("out of memory, and the retry", task.run_out_of_memory),
        Row("a process group of one", task.compare_group_of_one),
        Row("all GPUs against one process", task.compare_processes),
        Row("translation", partial(translation.compare_with_cpu, device, False)),
        Row("translation with CUDA graphs", partial(translation.compare_with_cpu, device, True)),
        Row("training with --compile", task.compare_compiled, _LONG),
        Row("speed: training base", partial(speed.train, device, "base", False), _LONG),
        Row("speed: training big", partial(speed.train, device, "big", False), _LONG),
        Row("speed: big with --compile", partial(speed.train, device, "big", True), _LONG),
        Row("speed: translating base", partial(speed.translate, device, False)),
        Row("speed: the same, CUDA graphs", partial(speed.translate, device, True)),
    ]
