import subprocess
import sys

import pytest

from casekit import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def entries(folder):
    return [file for file in folder.rglob("*") if file.is_file()]


def test_a_value_comes_back_under_its_key_only():
    cache.put("a/../\udcff", b"one")
    cache.put("empty", b"")
    assert (cache.get("a/../\udcff"), cache.get("empty"), cache.get("b")) == (b"one", b"", None)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda e: e[:-1], lambda e: e[:-1] + b"?"])
def test_a_damaged_entry_is_a_miss_and_is_mended(folder, damage):
    cache.put("a", b"value")
    (file,) = entries(folder)
    file.write_bytes(damage(file.read_bytes()))
    assert cache.get("a") is None
    cache.put("a", b"value")
    assert cache.get("a") == b"value"


def test_an_entry_under_the_name_of_another_is_a_miss(folder):
    cache.put("a", b"1")
    cache.put("b", b"2")
    first, second = entries(folder)
    first.write_bytes(second.read_bytes())
    assert (cache.get("a"), cache.get("b")) in [(b"1", None), (None, b"2")]


def test_a_folder_that_cannot_be_written_is_no_error(folder):
    folder.write_text("in the way")
    assert cache.get("a") is None
    cache.put("a", b"1")
    assert cache.get("a") == b"1"


def test_the_cache_stays_bounded_and_keeps_what_is_new(folder, monkeypatch):
    monkeypatch.setattr(cache, "SHARD_BYTES", 40_000)
    monkeypatch.setattr(cache, "_SHARDS", 2)
    for number in range(200):
        cache.put(str(number), bytes(5000))
        assert cache.get(str(number))
    cache.put("too large", bytes(20_000))
    assert sum(file.stat().st_size for file in entries(folder)) <= 2 * 40_000
    assert cache.get("0") is None and cache.get("too large") is None


def test_bypassing_reads_nothing_and_keeps_nothing():
    cache.put("old", b"1")
    with cache.bypassed():
        cache.put("new", b"2")
        with cache.bypassed(False):
            assert cache.get("old") is None
    assert (cache.get("old"), cache.get("new")) == (b"1", None)


def test_two_processes_can_write_and_evict_at_once():
    script = """if True:
        from casekit import cache
        cache.SHARD_BYTES, cache._SHARDS = 60_000, 1
        hits = 0
        for turn in range(1500):
            key = str(turn % 20)
            cache.put(key, key.encode() * 500)
            found = cache.get(key)
            assert found in (None, key.encode() * 500)
            hits += found is not None
        assert hits
    """
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
