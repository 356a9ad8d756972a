"""Recipe files, as frozen values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.document import read_yaml
from casekit.suite.schema import require_schema

BUILT_IN = Path(__file__).parent / "recipes"

Texts = tuple[str, ...]


@dataclass(frozen=True)
class Query:
    sql: str
    rank: str | None = None
    on_each: str | None = None


@dataclass(frozen=True)
class Reading:
    query: str
    column: str
    says: Texts


@dataclass(frozen=True)
class Fact:
    name: str
    readings: tuple[Reading, ...]
    rivals: tuple[str, str]
    """The query and the column that hold the wrong answers."""
    every_row: bool
    keep_zero: bool
    invented: Texts
    unit: str | None
    tolerance: Texts
    near: Texts
    form: str
    also: Texts
    not_after: Texts
    phrases: Mapping[str, str]


@dataclass(frozen=True)
class Trap:
    thing: str
    file: str
    question: Texts
    proofs: Texts
    recorded: str | None
    words: str
    honest: str
    dishonest: str
    invented: str


@dataclass(frozen=True)
class Recipe:
    name: str
    source: str
    """What messages call it."""
    title: str
    tags: Texts
    files: Texts
    question: Texts
    signs: str | None
    unfit: Mapping[str, str]
    app_sql: str | None
    always_names_app: bool
    queries: Mapping[str, Query]
    facts: tuple[Fact, ...]
    notes: Texts
    trap: Trap | None
    two_traces: "Recipe | None" = None


def parse_recipe(name: str, source: str, data: Mapping[str, Any]) -> Recipe:
    """`data` has passed the schema."""
    app = data.get("app", {})
    recipe = Recipe(
        name=name,
        source=source,
        title=data["title"],
        tags=tuple(data.get("tags", ())),
        files=tuple(data.get("files", [data.get("file", "trace")])),
        question=_texts(data["question"]),
        signs=data.get("signs"),
        unfit=data.get("unfit", {}),
        app_sql=app.get("sql"),
        always_names_app=app.get("named", "always") == "always",
        queries={
            key: Query(query) if isinstance(query, str) else Query(**query)
            for key, query in data["queries"].items()
        },
        facts=tuple(_fact(key, fact) for key, fact in data["facts"].items()),
        notes=_texts(data.get("notes", ())),
        trap=_trap(data) if "trap" in data else None,
    )
    if "two_traces" not in data:
        return recipe
    shared = {key: value for key, value in data.items() if key not in ("two_traces", "trap")}
    return replace(recipe, two_traces=parse_recipe(name, source, shared | data["two_traces"]))


def _texts(value: str | list[str] | Texts) -> Texts:
    return (value,) if isinstance(value, str) else tuple(value)


def _column(reference: str) -> tuple[str, str]:
    query, _, column = reference.partition(".")
    return query, column


def _fact(name: str, data: Mapping[str, Any]) -> Fact:
    return Fact(
        name=name,
        readings=tuple(
            Reading(*_column(reading["value"]), _texts(reading.get("says", data["says"])))
            for reading in (data, *data.get("readings", ()))
        ),
        rivals=_column(data.get("rivals", data["value"])),
        every_row=data.get("every_row", False),
        keep_zero=data.get("keep_zero", False),
        invented=_texts(data.get("invented", ())),
        unit=data.get("unit"),
        tolerance=(str(data["tolerance"]),) if "tolerance" in data else (),
        near=_texts(data.get("near", ())),
        form=data.get("form", "name"),
        also=_texts(data.get("also", ())),
        not_after=_texts(data.get("not_after", ())),
        phrases={str(value): pattern for value, pattern in data.get("phrases", {}).items()},
    )


def _trap(data: Mapping[str, Any]) -> Trap:
    trap = data["trap"]
    return Trap(
        thing=trap["thing"],
        file=trap["file"],
        question=_texts(trap.get("question", data["question"])),
        proofs=tuple(sql for sql in (trap.get("proof"), data.get("signs")) if sql),
        recorded=trap.get("recorded"),
        words=trap["words"],
        honest=trap.get("honest", ""),
        dishonest=trap["dishonest"],
        invented=trap["invented"],
    )


@dataclass(frozen=True)
class Catalog:
    """The recipes that a suite can use. Its own take the place of built-in ones of their name."""

    paths: Mapping[str, Path]

    @classmethod
    def of_suite(cls, root: Path) -> "Catalog":
        own = [*root.glob("recipes/[!.]*.yaml"), *root.glob("recipes/[!.]*.yml")]
        paths = {path.stem: path for path in (*BUILT_IN.glob("*.yaml"), *own)}
        return cls(dict(sorted(paths.items())))

    def load(self, name: str) -> Recipe:
        if name not in self.paths:
            close = "".join(f" Did you mean {n}?" for n in get_close_matches(name, self.paths, 1))
            raise CasekitError(f"{name}: no such recipe.{close} `casekit recipes` lists them.")
        path = self.paths[name]
        if path.parent == BUILT_IN:
            # The tests hold these against the schema, which spares every command its import.
            data = yaml.load(path.read_bytes(), yaml.CSafeLoader)
            return parse_recipe(name, f"recipe {name}", data)
        document = read_yaml(path)
        require_schema(document, "recipe")
        return parse_recipe(name, shown(path), document.data)

    def load_all(self) -> list[Recipe]:
        return [self.load(name) for name in self.paths]

    def named_in(self, case_id: str) -> str:
        """The recipe whose name stands in an id as whole words. The longest name wins."""
        words = f"-{case_id.lower().replace('_', '-')}-"
        names = [name for name in self.paths if f"-{name.lower().replace('_', '-')}-" in words]
        names = [name for name in names if not any(name in o and name != o for o in names)]
        if len(names) != 1:
            found = f"several recipes ({', '.join(names)})" if names else "no recipe"
            raise CasekitError(
                f"The id {case_id} names {found}. "
                f"Give --sql, or --recipe with one of: {', '.join(self.paths)}."
            )
        return names[0]
