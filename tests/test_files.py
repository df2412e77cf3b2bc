import resource
import signal
import subprocess
import sys
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicplate.files import as_typed, atomic_write, atomic_writes, spreadsheet_safe


@pytest.mark.parametrize("sizes", [(2000, 10), (10, 2000), (10, 200_000)])
def test_a_full_disk_leaves_all_the_old_files_whole(tmp_path, sizes):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        path.write_text("old")

    def write():
        with atomic_writes(*paths) as files:
            for file, size in zip(files, sizes, strict=True):
                file.write(b"x" * size)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=str(paths[0])):
            write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


def test_a_kill_while_writing_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "a").write_text("old")
    program = (
        "import signal, sys; from topicplate.files import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file:\n"
        "    file.write(b'new'); file.flush(); signal.raise_signal(signal.SIGKILL)"
    )
    assert (
        subprocess.run([sys.executable, "-c", program, tmp_path / "a"]).returncode
        == -signal.SIGKILL
    )
    assert (tmp_path / "a").read_text() == "old"


@given(st.text("=+-@' \t1a", max_size=4))
def test_a_marked_cell_is_no_formula_and_reads_back(text):
    cell = spreadsheet_safe(text)
    assert not cell.lstrip().startswith(tuple("=+-@")) or float(cell) < 0
    assert as_typed(cell) == text


@pytest.mark.parametrize("mode", ["wb", "ab"])
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "link"])
def test_redirected_output_keeps_what_else_is_written_to_it(tmp_path, name, mode):
    (tmp_path / "link").symlink_to("/dev/stdout")
    program = (
        "import sys; from topicplate.files import atomic_write; print(2)\n"
        "with atomic_write(sys.argv[1]) as file: file.write(b'3\\n')\n"
        "print(4)"
    )
    with open(tmp_path / "log", mode, buffering=0) as log:
        log.write(b"1\n")
        subprocess.run([sys.executable, "-c", program, tmp_path / name], stdout=log, check=True)
        log.write(b"5\n")
    assert (tmp_path / "log").read_text().split() == list("12345")


def test_an_archive_is_whole_in_a_file_opened_for_appending(tmp_path):
    with (
        open(tmp_path / "log", "ab") as log,
        atomic_write(f"/dev/fd/{log.fileno()}") as file,
        zipfile.ZipFile(file, "w") as archive,
    ):
        archive.writestr("a", "red")
    with zipfile.ZipFile(tmp_path / "log") as archive:
        assert archive.read("a") == b"red"
