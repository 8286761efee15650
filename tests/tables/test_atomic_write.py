import os

import pytest

from nearkin.files import atomic_write


def test_a_failed_run_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"old"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX")
def test_a_link_and_private_permissions_survive(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_write(link) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_an_error_names_the_wanted_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="wanted"), atomic_write(tmp_path / "no" / "wanted"):
        pass
