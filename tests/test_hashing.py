import hashlib
import os
import time

import pytest

from casekit import cache, hashing
from casekit.hashing import file_sha256, tree_sha256

SIZE = 100_000


def sha256(byte):
    return hashlib.sha256(byte * SIZE).hexdigest()


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "trace"
    path.write_bytes(b"a" * SIZE)
    return path


@pytest.fixture
def reads(monkeypatch):
    """The files that were read to be hashed."""
    files, digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda f, name: files.append(f) or digest(f, name))
    return files


@pytest.fixture
def settled(file, monkeypatch):
    monkeypatch.setattr(hashing, "SETTLED_NS", 20_000_000)
    time.sleep(0.04)
    assert file_sha256(file) == sha256(b"a")
    return file


def test_an_untouched_file_is_not_read_again_unless_the_cache_is_bypassed(settled, reads):
    assert (file_sha256(settled), len(reads)) == (sha256(b"a"), 0)
    with cache.bypassed():
        assert (file_sha256(settled), len(reads)) == (sha256(b"a"), 1)


@pytest.mark.parametrize("replaced", [False, True])
def test_an_edit_that_keeps_size_and_mtime_is_seen(settled, replaced):
    before = settled.stat()
    if replaced:
        settled.unlink()
    settled.write_bytes(b"b" * SIZE)
    os.utime(settled, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert file_sha256(settled) == sha256(b"b")


def test_an_edit_within_one_tick_of_the_file_systems_clock_is_seen(file, monkeypatch):
    monkeypatch.setattr(hashing, "SETTLED_NS", 3600 * 10**9)
    frozen = file.stat()
    monkeypatch.setattr(os, "fstat", lambda _: frozen)
    assert file_sha256(file) == sha256(b"a")
    file.write_bytes(b"b" * SIZE)
    assert file_sha256(file) == sha256(b"b")


def test_links_back_and_editors_files_are_no_content(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/SKILL.md").write_text("a")
    before = tree_sha256(tmp_path)
    for name in ("self", "again", "deep/up"):
        (tmp_path / name).symlink_to(tmp_path)
    for name in (".SKILL.md.swp", "SKILL.md~", "#SKILL.md#"):
        (tmp_path / "deep" / name).write_text("b")
    assert tree_sha256(tmp_path) == before
