"""`type: file_exists`: the agent left a file or folder in its workspace."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading.check import Check, Judge, Verdict, Work, is_inside


@dataclass(frozen=True)
class FileExists(Check):
    path: str

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        workspace = work.kept_workspace()
        # Path.glob would also match dotfiles, which Perfetto's runner does not.
        names = glob.iglob(self.path, root_dir=workspace, recursive=True)  # noqa: PTH207
        count = sum(is_inside(workspace / name, workspace) for name in names)
        return Verdict(count > 0, f"{count} file(s) match {self.path}")


def parse(settings: Mapping[str, Any]) -> FileExists:
    return FileExists(settings["path"])
