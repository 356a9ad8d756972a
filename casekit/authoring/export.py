"""A copy of a suite for Perfetto's runner, which knows fewer keys and reads paths differently."""

import json
import os
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from casekit.authoring.draft import trace_extensions
from casekit.checks.lint.pattern_tree import parsed
from casekit.checks.validate import load_linted
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.numbers.literals import find_literals
from casekit.hashing import file_sha256, tree_entries
from casekit.suite.case import Case, Grader, InputFile
from casekit.suite.coerce import coerced
from casekit.suite.document import read_markdown
from casekit.suite.edit import markdown
from casekit.suite.load import Suite
from casekit.text import counted

_NEAR = "`near` is dropped, so the right number passes even where it is said of something else:"
_RIVALS = "`rivals` and `not_after` have no effect, so a right name passes wherever it stands:"
_EXAMPLE = "An example is dropped, since the pattern does not judge it as the grader does:"
_WEIGHT = "`weight` is dropped, so every grader counts the same:"
_ORDER = "Left out, since that runner has no `tool_order`:"
_NOT_RE = "Left out, since Python's `re` cannot compile the pattern:"
_UNSCORED = "Left out, since none of the case's scored graders is left:"
_MISSING = "An input is missing, and that runner crashes on the case until it is there:"
_BESIDE = "The conditions.json there is kept. Give run_evals.py this as --conditions-file:"

_OF_ANY_TYPE = ("scored", "target", "truth", "examples", "ignore")
_INPUTS = "inputs"


@dataclass
class Export:
    cases: int = 0
    losses: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What could not be carried over, with the places."""
    files: dict[str, str | Path] = field(default_factory=dict)
    """By place in the copy: its text, or the file that it is a copy of."""


def export_suite(suite: Suite, out: Path) -> Export:
    folders = suite.case_folders()
    if not folders:
        raise CasekitError(f"{shown(suite.cases_folder)} holds no case. Run `casekit new`.")
    cases = load_linted(folders, suite)
    out = out.resolve()
    sources = (suite.cases_folder, *(file.path for case in cases for file in case.files))
    if out == suite.root or any(out.is_relative_to(source.resolve()) for source in sources):
        raise CasekitError(f"{shown(out)} is part of the suite. Export to another folder.")
    export = Export()
    for case in cases:
        _add_case(export, case, suite)
    name, conditions = "conditions.json", _conditions(suite)
    if _is_taken(out / name, conditions):
        name = "conditions.casekit.json"
        export.losses[_BESIDE].append(shown(out / name))
    export.files[name] = conditions
    _write(export.files, out)
    return export


def _add_case(export: Export, case: Case, suite: Suite) -> None:
    graders = [grader for grader in case.graders if _is_carried(export, case, grader)]
    if not any(grader.scored for grader in graders):
        export.losses[_UNSCORED].append(case.id)
        return
    export.cases += 1
    for grader in graders:
        text = _grader_text(export, grader, f"{case.id}/{grader.name}")
        export.files[f"cases/{case.id}/graders/{grader.name}.md"] = text
    settings = {"name": case.name, **coerced(read_markdown(case.prompt_path), "prompt").data}
    settings.pop("recipe", None)  # Or `refresh` would take the copy for its own.
    if case.files:
        settings["files"] = [item for file in case.files for item in _inputs(export, file, suite)]
    export.files[f"cases/{case.id}/prompt.md"] = markdown(settings, case.prompt)


def _is_carried(export: Export, case: Case, grader: Grader) -> bool:
    pattern = grader.settings.get("pattern") or grader.settings.get("input_match") or ""
    is_refused = isinstance(parsed(pattern), str)
    loss = _ORDER if grader.type == "tool_order" else _NOT_RE if is_refused else None
    if loss:
        export.losses[loss].append(f"{case.id}/{grader.name}")
    return loss is None


def _grader_text(export: Export, grader: Grader, place: str) -> str:
    document = coerced(read_markdown(grader.path), "grader")
    settings = {key: value for key, value in document.data.items() if key in grader.lines}
    body, translated = document.body, grader.check.for_perfetto()
    if settings.pop("weight", 1) != 1 and grader.scored:
        export.losses[_WEIGHT].append(place)
    if settings.get("rivals") or settings.get("not_after"):
        export.losses[_RIVALS].append(place)
    if isinstance(settings.get("flags"), list):
        settings["flags"] = "".join(settings["flags"])
    if translated is None:
        return markdown(settings, body)
    if settings.get("near"):
        export.losses[_NEAR].append(place)
    rest = {key: value for key, value in settings.items() if key in _OF_ANY_TYPE}
    settings = {**translated, **rest}
    if pattern := translated.get("pattern"):
        blocks = settings.get("truth", [])
        for block in blocks if isinstance(blocks, list) else [blocks]:
            if "says" in block and not re.search(pattern, block["says"]):
                block["says"] = _in_digits(block["says"], pattern)
        if "examples" in settings:
            settings["examples"] = _examples_that_hold(grader, pattern)
            if settings["examples"] != {"pass": [], "fail": [], **rest["examples"]}:
                export.losses[_EXAMPLE].append(place)
        if grader.fact:
            body += f"\n\nThe pattern stands for {grader.fact.expected_text}."
    return markdown(settings, body.strip())


def _in_digits(says: str, pattern: str) -> str:
    """`says` with a number in digits, since an exported pattern cannot match "one start"."""
    ways = (f"{says[: n.start]}{n.quantity}{says[n.end :]}" for n in find_literals(says))
    return next((way for way in ways if re.search(pattern, way)), says)


def _examples_that_hold(grader: Grader, pattern: str) -> dict[str, list[str]]:
    return {
        "pass": [text for text in grader.passing_examples if re.search(pattern, text)],
        "fail": [text for text in grader.failing_examples if not re.search(pattern, text)],
    }


def _inputs(export: Export, file: InputFile, suite: Suite) -> Iterator[dict[str, str]]:
    """Items of `files`. A folder becomes its files, since that runner crashes on one."""
    pinned = {"sha256": file.sha256} if file.sha256 else {}
    if file.path.is_dir():
        for path in sorted(filter(Path.is_file, tree_entries(file.path))):
            dst = Path(file.dst, path.relative_to(file.path))
            yield {"src": _copied(export, path), "dst": dst.as_posix()}
    elif file.path.is_file():
        yield {"src": _copied(export, file.path), "dst": file.dst, **pinned}
    else:
        export.losses[_MISSING].append(file.src)
        src = file.src if file.src.startswith(("{", "$")) else str(file.path)
        yield {"src": src, "dst": file.dst, **pinned}


def _copied(export: Export, path: Path) -> str:
    """Adds an input and returns its `src`. Named by content, it is stored once and has no `$`."""
    place = ".".join([f"{_INPUTS}/{file_sha256(path)[:16]}", *trace_extensions(path)])
    export.files[place] = path
    return f"../../{place}"


def _conditions(suite: Suite) -> str:
    """conditions.json with absolute paths, as that runner seeks relative ones in the workspace."""

    def anchored(text: str) -> str:
        is_relative = not suite.variables.expand(text).startswith(("/", "$", "{"))
        return f"{suite.root}/{text}" if is_relative else text

    conditions = {
        name: {
            key: list(map(anchored, value)) if key in ("path", "plugin_dirs") else value
            for key, value in condition.raw.items()
        }
        for name, condition in suite.conditions.items()
    }
    declared = suite.variables.declared
    written = json.dumps([conditions, dict(declared)])
    built_in = {n: suite.variables.values[n] for n in ("repo", "evals") if f"{{{n}}}" in written}
    model = {"model": suite.model} if suite.model else {}
    data = {**model, "vars": {**built_in, **declared}, "conditions": conditions}
    return json.dumps(data, indent=2) + "\n"


def _is_taken(path: Path, content: str | Path) -> bool:
    """Whether something else is there."""
    if not path.is_file():
        return os.path.lexists(path)
    if isinstance(content, Path):
        return file_sha256(path) != file_sha256(content)
    return path.read_bytes() != content.encode()


def _write(files: Mapping[str, str | Path], out: Path) -> None:
    """Writes the files, each prompt last, so that an export that was stopped can be repeated."""
    ids = {place.split("/")[1] for place in files if place.startswith("cases/")}
    present = (path for name in ids for path in (out / "cases" / name).rglob("*.md"))
    taken = [path for path in present if path.relative_to(out).as_posix() not in files]
    taken += [out / place for place, content in files.items() if _is_taken(out / place, content)]
    if taken:
        raise CasekitError(
            f"{shown(min(taken))} is not what the export holds "
            f"({counted(len(taken), 'such file')}), so nothing was written. "
            "Remove what is in the way, or export to a new folder."
        )
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".export-") as scratch:
        new = [place for place in files if not (out / place).exists()]
        # Without its prompt.md, a folder is no case.
        for place in sorted(new, key=lambda place: place.endswith("/prompt.md")):
            content, temporary = files[place], Path(scratch, "file")
            if isinstance(content, Path):
                shutil.copy(content, temporary)
            else:
                temporary.write_bytes(content.encode())
            (out / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(temporary, out / place)
