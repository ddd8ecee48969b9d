import errno
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nmt_cli.errors import NmtError
from nmt_cli.storage import Format, check_replaceable, claim, is_claimed, new_file, new_folder
from nmt_cli.text.lines import write_lines

KILLED_WRITER = """
import os, pathlib, sys
from nmt_cli.storage import new_file, new_folder
with new_file(pathlib.Path("file")) as file, new_folder(pathlib.Path("folder")) as folder:
    file.write_text("half")
    (folder / "part").write_text("half")
    os.kill(os.getpid(), 9)
"""


def test_a_killed_writer_leaves_the_old_output_and_the_next_one_clears_up(tmp_path):
    (tmp_path / "file").write_text("old")
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITER], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert (tmp_path / "file").read_text() == "old"
    assert not (tmp_path / "folder").exists()
    with new_file(tmp_path / "file") as file, new_folder(tmp_path / "folder"):
        file.write_text("new")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder"]


def test_a_full_disk_is_one_clear_error(tmp_path):
    with (
        pytest.raises(NmtError, match=r"Cannot write .*out: No space"),
        new_folder(tmp_path / "out"),
    ):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert not list(tmp_path.iterdir())


def test_one_writer_at_a_time(tmp_path):
    with new_file(tmp_path / "out") as draft:
        draft.write_text("first")
        with pytest.raises(NmtError, match="Another command"), new_file(tmp_path / "out"):
            pass
    assert (tmp_path / "out").read_text() == "first"


def test_work_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(NmtError, match="Cannot write"), new_folder(tmp_path / "out"):
        (tmp_path / "out" / "theirs").mkdir(parents=True)
    assert (tmp_path / "out" / "theirs").exists()


def test_force_spares_a_folder_in_which_a_run_is_going(tmp_path):
    Format("nmt pipeline", 1, "pipeline.json").write(tmp_path, {})
    (tmp_path / "run").mkdir()
    with claim(tmp_path / "run"), pytest.raises(NmtError, match="Another command"):
        check_replaceable(tmp_path, force=True)


def test_a_link_and_a_files_permissions_survive(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with new_file(tmp_path / "link") as draft:
        draft.write_text("text")
    assert (tmp_path / "real").read_text() == "text"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


def test_a_private_files_successor_is_private_while_it_is_written(tmp_path):
    (tmp_path / "out").touch(0o600)
    with new_file(tmp_path / "out") as draft:
        assert draft.stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_not_replaced(tmp_path):
    (tmp_path / "out").write_text("old")
    (tmp_path / "out").chmod(0o444)
    with pytest.raises(NmtError, match="out is read-only"), new_file(tmp_path / "out"):
        pytest.fail("the work must not start")


def test_a_users_hidden_files_beside_an_output_stay(tmp_path):
    theirs = [tmp_path / f".{kind}.out" for kind in ("partial", "removed", "lock")]
    for path in theirs:
        path.write_text("mine")
    with new_file(tmp_path / "out") as draft:
        draft.write_text("text")
    (tmp_path / "out").unlink()
    with new_folder(tmp_path / "out"):
        pass
    assert [path.read_text() for path in theirs] == ["mine"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/fd")
def test_an_open_stream_is_appended_to_under_each_of_its_names(tmp_path):
    (tmp_path / "all").write_text("before\n")
    with (tmp_path / "all").open("a") as stream:
        (tmp_path / "link").symlink_to(f"/proc/self/fd/{stream.fileno()}")
        write_lines(Path(f"/dev/fd/{stream.fileno()}"), ["text"])
        with new_file(tmp_path / "link") as draft:
            draft.write_text("document\n")
    assert (tmp_path / "all").read_text() == "before\ntext\ndocument\n"


def test_only_a_live_command_holds_its_claim(tmp_path):
    with claim(tmp_path):
        assert is_claimed(tmp_path)
        (lock,) = tmp_path.iterdir()
    lock.touch()  # as a kill leaves it
    assert not is_claimed(tmp_path)
