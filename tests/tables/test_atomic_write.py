import ctypes
import os
import struct
import sys
from unittest import mock

import pytest

from nearkin import files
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


needs_root = pytest.mark.skipif(os.name == "nt" or os.geteuid(), reason="gives files away")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's ACLs")
ACL = "system.posix_acl_access"
#: The owner may write and user 1234 may read: a version, then tags, permissions and ids.
ONE_READER = struct.pack(
    "<I" + "HHi" * 5, 2, *(1, 6, -1), *(2, 4, 1234), *(4, 0, -1), *(16, 4, -1), *(32, 0, -1)
)


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    return path


def replace(path):
    with atomic_write(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new"
    return path.stat()


def set_acl(path, name):
    try:
        os.setxattr(path, name, ONE_READER)
    except OSError:
        pytest.skip("this file system has no ACLs")


@needs_root
def test_the_owner_and_the_group_are_kept(old):
    os.chown(old, 1234, 5678)
    old.chmod(0o640)
    new = replace(old)
    assert (new.st_uid, new.st_gid, new.st_mode & 0o777) == (1234, 5678, 0o640)


@needs_root
@pytest.mark.parametrize("before, after", [(0o660, 0o600), (0o664, 0o644)])
def test_another_group_does_not_get_the_old_groups_rights(old, before, after, monkeypatch):
    os.chown(old, -1, 5678)
    old.chmod(before)
    monkeypatch.setattr(os, "chown", mock.Mock(side_effect=PermissionError))
    assert replace(old).st_mode & 0o777 == after


@needs_linux
def test_an_acl_is_kept(old):
    set_acl(old, ACL)
    replace(old)
    assert os.getxattr(old, ACL) == ONE_READER


@needs_linux
def test_the_folders_default_acl_adds_no_reader(old):
    set_acl(old.parent, "system.posix_acl_default")
    replace(old)
    assert ACL not in os.listxattr(old)


@needs_linux
def test_a_file_system_without_modes_or_acls(old, monkeypatch):
    for name in ("chmod", "chown", "listxattr"):
        monkeypatch.setattr(os, name, mock.Mock(side_effect=PermissionError))
    assert replace(old).st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name == "nt", reason="macOS is POSIX")
def test_macos_is_asked_to_copy_the_acl(old, monkeypatch):
    monkeypatch.setattr(files, "sys", mock.Mock(platform="darwin"))
    monkeypatch.setattr(ctypes, "CDLL", library := mock.Mock())
    replace(old)
    source, draft, _, flags = library().copyfile.call_args.args
    assert (source, flags) == (bytes(old.resolve()), 1) and draft.endswith(b".tmp")


@pytest.mark.skipif(os.name != "nt", reason="uses Windows' ACLs")
def test_a_windows_acl_is_kept(old):
    windows, text, given = ctypes.CDLL("advapi32"), ctypes.c_wchar_p(), ctypes.c_void_p()

    def acl():
        found, size = ctypes.create_string_buffer(4096), ctypes.c_ulong()
        assert windows.GetFileSecurityW(str(old), 4, found, len(found), ctypes.byref(size))
        assert windows.ConvertSecurityDescriptorToStringSecurityDescriptorW(
            found, 1, 4, ctypes.byref(text), None
        )
        return text.value

    usual = acl()
    assert windows.ConvertStringSecurityDescriptorToSecurityDescriptorW(
        "D:P(A;;FA;;;WD)", 1, ctypes.byref(given), None
    )
    assert windows.SetFileSecurityW(str(old), 4, given)
    before = acl()
    replace(old)
    assert acl() == before != usual
