import ctypes
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.recording import BufferPool, Recorder, Recording

pytestmark = pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")


def test_a_buffer_is_lent_again_only_once_every_view_of_it_is_gone():
    with BufferPool():
        view = torch.empty(4, 8).flatten()
        address = view.data_ptr()
        other = torch.empty(32)
        assert other.data_ptr() != address
        del view
        assert torch.empty(2, 16).data_ptr() == address


@pytest.mark.parametrize(
    ("work", "complaint"),
    [
        (lambda kernels, rows: torch.empty(rows).relu(), "relu is no kernel"),
        (lambda kernels, rows: kernels.add_rows(0, 0, None, 2 * rows, 8), "one of the sizes"),
        (lambda kernels, rows: rows > 9 and kernels.add_rows(0, 0, None, 1, 8), "not depend"),
    ],
)
def test_work_that_a_replay_would_get_wrong_is_refused(work, complaint):
    recorder = Recorder(usable_kernels()[0])
    with pytest.raises(TypeError, match=complaint):
        Recording(recorder, lambda rows: work(recorder, rows), [ctypes.c_int64()], [64])


def test_other_threads_compute_while_one_records():
    recorder, x = Recorder(usable_kernels()[0]), torch.ones(8)

    def double():
        recorder.add_rows(x.data_ptr(), x.data_ptr(), None, 1, 8)

    def work():
        double()
        with ThreadPoolExecutor(1) as pool:
            pool.submit(double).result()

    calls, _ = recorder.note_calls(work, BufferPool())
    assert [call.name for call in calls] == ["add_rows"]
    assert x.tolist() == [2] * 8
