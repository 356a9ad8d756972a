"""From the files of a suite to cases and conditions."""

import posixpath
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.findings import Finding, InvalidFile
from casekit.grading.types import parse_check
from casekit.suite.case import Case, Grader, InputFile, Naive, TraceQuery, Truth
from casekit.suite.case_folder import Snapshot, find_cases
from casekit.suite.coerce import coerced
from casekit.suite.conditions import Condition, Price, parse_condition
from casekit.suite.document import Document, Keys, decode, parse_yaml, split_markdown
from casekit.suite.json_nodes import read_json
from casekit.suite.schema import SCHEMA, require_schema
from casekit.suite.shape import Shape
from casekit.suite.variables import Variables
from casekit.text import did_you_mean

_NOT_SETTINGS = ("truth", "examples", "ignore")
_NEAR_CONDITIONS = re.compile(r"conditions?(\.(jsonc?|ya?ml|txt))+", re.IGNORECASE)


@dataclass(frozen=True)
class Suite:
    root: Path
    variables: Variables
    conditions: Mapping[str, Condition]
    model: str | None
    conditions_file: Path | None = None
    prices: Mapping[str, Price] = field(default_factory=dict)
    """By model."""
    indicators: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By name, the tool calls that each of the suite's own indicators counts."""

    @property
    def cases_folder(self) -> Path:
        return self.root / "cases"

    def case_folders(self) -> list[Path]:
        return find_cases(self.cases_folder)

    def find_case(self, name: str) -> Path:
        """The folder of a case given by its id or its path."""
        for folder in (self.cases_folder / name, Path(name), Path(name).parent):
            if (folder / "prompt.md").is_file():
                return folder.resolve()
        by_id = {folder.name: folder for folder in self.case_folders()}
        if name in by_id:
            return by_id[name].resolve()
        guess = did_you_mean(name, by_id)
        raise CasekitError(
            f"{name}: no such case.{guess} Give the name of a folder in "
            f"{shown(self.cases_folder)} that holds a prompt.md, or the path to one."
        )


def load_suite(root: Path, conditions_file: Path | None = None) -> Suite:
    root = root.resolve()
    path = conditions_file.resolve() if conditions_file else root / "conditions.json"
    data: Mapping[str, Any] = {"conditions": {"baseline": {}}}
    present = conditions_file is not None or path.exists()
    if present:
        data = _checked(read_json(path), "conditions")
    elif near := [file for file in root.glob("[Cc]*") if _NEAR_CONDITIONS.fullmatch(file.name)]:
        raise CasekitError(f"{shown(near[0])} would not be read. Name it conditions.json.")
    variables = Variables.of_suite(root, data.get("vars", {}))
    conditions = {
        name: parse_condition(name, raw, variables, path.parent)
        for name, raw in data["conditions"].items()
        if name != "_doc"
    }
    return Suite(
        root=root,
        variables=variables,
        conditions=conditions,
        model=data.get("model") or None,
        conditions_file=path if present else None,
        prices={model: Price.parse(raw) for model, raw in data.get("prices", {}).items()},
        indicators=data.get("indicators", {}),
    )


def _checked(document: Document, schema: str) -> Any:
    document = coerced(document, schema)
    require_schema(document, schema)
    return document.data


def load_case(folder: Path, variables: Variables) -> Case:
    """Raises InvalidFile with the faults of all the case's files."""
    return parse_case(Snapshot.of(folder), variables)


def parse_case(snapshot: Snapshot, variables: Variables) -> Case:
    if "prompt.md" not in snapshot.contents:
        raise CasekitError(f"{shown(snapshot.folder)}: no prompt.md. Run `casekit validate`.")
    case, faults = load_readable(snapshot, variables)
    if faults:
        raise InvalidFile(finding for findings in faults.values() for finding in findings)
    return case


def load_readable(
    snapshot: Snapshot, variables: Variables, without: Container[str] = ()
) -> tuple[Case, dict[str, tuple[Finding, ...]]]:
    """The case with the files that load, and by name the faults of the others."""
    folder = snapshot.folder
    case, graders, faults = Case(folder.name, folder, folder.name, ""), [], {}
    for name in ("prompt.md", *snapshot.graders()):
        if name in without or name not in snapshot.contents:
            continue
        path = folder / name
        try:
            document = parse_yaml(split_markdown(path, decode(path, snapshot.contents[name])))
            if name == "prompt.md":
                case = parse_prompt(document, variables)
            else:
                graders.append(parse_grader(document))
        except InvalidFile as error:
            faults[name] = error.findings
    return replace(case, graders=tuple(graders)), faults


def grader_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("graders/*.md") if not path.name.startswith("."))


def parse_prompt(document: Document, variables: Variables) -> Case:
    """The case without its graders."""
    data, folder = _checked(document, "prompt"), document.path.parent
    files = []
    for index, item in enumerate(data.get("files", ())):
        entry = {"src": item} if isinstance(item, str) else item
        files.append(
            InputFile(
                src=entry["src"],
                path=folder / variables.expand(entry["src"]),
                dst=staged_name(entry),
                sha256=entry.get("sha256"),
                line=document.line_of("files", index),
            )
        )
    return Case(
        id=folder.name,
        folder=folder,
        name=data.get("name", folder.name),
        prompt=document.body,
        tags=tuple(data.get("tags", ())),
        runs=int(data.get("runs") or Case.runs),
        timeout_seconds=data.get("timeout_seconds") or None,
        files=tuple(files),
        recipe=data.get("recipe"),
        hint=data.get("hint", "").strip(),
    )


def staged_name(entry: Mapping[str, str]) -> str:
    """The place in the workspace of an item of `files`."""
    return posixpath.normpath(entry.get("dst") or PurePosixPath(entry["src"]).name)


def parse_grader(document: Document) -> Grader:
    data = _checked(document, "grader")
    known = Shape.of("grader", data).keys
    data = {key: value for key, value in data.items() if key in known}
    try:
        check = parse_check(data)
    except ValueError as error:
        blamed = min(
            (key for key in data if key in str(error)), key=str(error).find, default="type"
        )
        line = document.line_of(blamed)
        raise InvalidFile([SCHEMA.at(document.path, line, str(error))]) from error
    blocks = data.get("truth", [])
    if isinstance(blocks, list):
        truth = [_truth(block, document, ("truth", i)) for i, block in enumerate(blocks)]
    else:
        truth = [_truth(blocks, document, ("truth",))]
    examples = data.get("examples", {})
    return Grader(
        name=document.path.stem,
        type=data["type"],
        path=document.path,
        check=check,
        settings={key: value for key, value in data.items() if key not in _NOT_SETTINGS},
        lines={key: document.line_of(key) for key in data},
        scored=data.get("scored", True),
        weight=data.get("weight", 1),
        truth=tuple(truth),
        passing_examples=tuple(examples.get("pass", ())),
        failing_examples=tuple(examples.get("fail", ())),
    )


def _truth(block: Mapping[str, Any], document: Document, keys: Keys) -> Truth:
    tables = {
        name: TraceQuery(posixpath.normpath(table["trace"]), table["sql"])
        for name, table in block.get("tables", {}).items()
    }

    def route(written: str | Mapping[str, Any], *below: str | int) -> Truth:
        own = {"sql": written} if isinstance(written, str) else written
        reads = {} if own.keys() & {"trace", "tables"} else block
        inherited = {key: reads[key] for key in ("trace", "tables") if key in reads}
        return _truth({**inherited, **own}, document, (*keys, *below))

    naive = enumerate(block.get("naive", ()))
    return Truth(
        sql=block["sql"],
        trace=posixpath.normpath(block["trace"]) if "trace" in block else None,
        tables=tables,
        value=block.get("value"),
        has_value="value" in block,
        says=block.get("says", "").strip(),
        engine=block.get("engine"),
        rivals=tuple(block.get("rivals", document.data.get("rivals", ()))),
        invented=block.get("invented", "").strip(),
        lines={key: document.line_of(*keys, key) for key in ("trace", "sql", "value", "says")},
        check=route(block["check"], "check") if "check" in block else None,
        naive=tuple(Naive(each["why"], route(each, "naive", index)) for index, each in naive),
    )
