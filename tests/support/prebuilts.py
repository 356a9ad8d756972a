"""Perfetto's own downloader around a stand-in for its binary, which tests cannot fetch."""

import hashlib
import inspect
import platform
import sys

from perfetto.prebuilts import perfetto_prebuilts

from runner.planning.tools import Prebuilt


def binary_text(version):
    return f"#!/bin/sh\necho 'Perfetto {version}'\n"


def manifest(url, version):
    entry = {
        "file_name": "trace_processor_shell",
        "url": url,
        "sha256": hashlib.sha256(binary_text(version).encode()).hexdigest(),
        "platform": sys.platform,
        "machine": [platform.machine().lower()],
    }
    return [entry]


def write_wrapper(skill, entries):
    """A skill's bin/trace_processor, put together as Perfetto's is."""
    wrapper = skill / "bin/trace_processor"
    wrapper.parent.mkdir(parents=True)
    wrapper.write_text(
        f"#!/usr/bin/env python3\nTRACE_PROCESSOR_SHELL_MANIFEST = {repr(entries)[:-2]}\n}}]\n"
        f"{inspect.getsource(perfetto_prebuilts)}\n"
        "run_perfetto_prebuilt(TRACE_PROCESSOR_SHELL_MANIFEST)\n"
    )
    return wrapper


def put_in_cache(home, entries, version):
    file = home / Prebuilt.of(entries).place
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(binary_text(version))
    file.chmod(0o755)
