"""Recipe files, as frozen values."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.document import read_yaml
from casekit.suite.schema import require_schema

BUILT_IN = Path(__file__).parent / "recipes"

Texts = tuple[str, ...]

_PIECE = re.compile(r"\{\{|\{sql\.(\w+)(?:\(((?:[^{}]|\{[\w.]+\})*)\))?\}")


@dataclass(frozen=True)
class Query:
    sql: str
    rank: str | None = None
    on_each: str | None = None
    trace: str | None = None


@dataclass(frozen=True)
class Column:
    query: str
    name: str
    """Empty where the whole query is meant."""

    @classmethod
    def parse(cls, reference: str) -> "Column":
        query, _, name = reference.partition(".")
        return cls(query, name)

    def __str__(self) -> str:
        return f"{self.query}.{self.name}".rstrip(".")


@dataclass(frozen=True)
class Reading:
    column: Column
    says: Texts


@dataclass(frozen=True)
class FactRecipe:
    """How to derive one fact. schemas/recipe.schema.json describes the fields."""

    name: str
    kind: str
    ask: Texts
    readings: tuple[Reading, ...]
    is_unknown: bool
    """If so, the one reading is the proof that the trace cannot tell."""
    numbers: str | None
    of: str | None
    options: Texts | Column
    checks: tuple[Column, ...]
    naive: Mapping[str, Column]
    aliases: Mapping[str, Texts]
    """By a glob of values."""
    rivals: Column
    every_row: bool
    keep_zero: bool
    invented: Texts
    unit: str | None
    tolerance: Texts
    near: Texts
    form: str | None
    not_after: Texts
    phrases: Mapping[str, str]


@dataclass(frozen=True)
class Trap:
    thing: str
    file: str
    question: Texts
    ask: str
    proofs: Texts
    recorded: str | None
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
    is_diagnosis: bool
    covers: Texts
    files: Texts
    question: Texts
    given: Texts
    hint: Texts
    signs: str | None
    unfit: Mapping[str, str]
    premise: Mapping[str, str]
    no_answer: str | None
    app_sql: str | None
    always_names_app: bool
    queries: Mapping[str, Query]
    facts: tuple[FactRecipe, ...]
    notes: Texts
    trap: Trap | None
    two_traces: "Recipe | None" = None

    @property
    def is_built_in(self) -> bool:
        return self.source == f"recipe {self.name}"

    def for_traces(self, count: int) -> "Recipe | None":
        """The form of the recipe that reads this many traces."""
        forms = filter(None, (self, self.two_traces))
        return next((form for form in forms if len(form.files) == count), None)


def parse_recipe(name: str, source: str, data: Mapping[str, Any]) -> Recipe:
    """A recipe from a file's keys, which have passed the schema."""
    app, pieces = data.get("app", {}), {**_shared_pieces(), **data.get("sql", {})}

    def sql(text: Any) -> Any:
        return text and _pasted(text, pieces, source)

    queries = {key: {"sql": q} if isinstance(q, str) else q for key, q in data["queries"].items()}
    trap = data.get("trap")
    recipe = Recipe(
        name=name,
        source=source,
        title=data["title"],
        tags=tuple(data.get("tags", ())),
        is_diagnosis=data.get("diagnosis", False),
        covers=tuple(data.get("covers", ())),
        files=tuple(data.get("files", [data.get("file", "trace")])),
        question=_texts(data["question"]),
        given=_texts(data.get("given", ())),
        hint=_texts(data.get("hint", ())),
        signs=sql(data.get("signs")),
        unfit={reason: sql(text) for reason, text in data.get("unfit", {}).items()},
        premise={reason: sql(text) for reason, text in data.get("premise", {}).items()},
        no_answer=data.get("no_answer"),
        app_sql=sql(app.get("sql")),
        always_names_app=app.get("named", "always") == "always",
        queries={
            key: Query(sql(q["sql"]), q.get("rank"), sql(q.get("on_each")), q.get("trace"))
            for key, q in queries.items()
        },
        facts=tuple(_fact(key, fact) for key, fact in data["facts"].items()),
        notes=_texts(data.get("notes", ())),
        trap=trap
        and Trap(
            thing=trap["thing"],
            file=trap["file"],
            question=_texts(trap.get("question", data["question"])),
            ask=trap.get("ask", f"Which {trap['thing']} does the answer report from the trace?"),
            proofs=tuple(sql(text) for text in (trap.get("proof"), data.get("signs")) if text),
            recorded=sql(trap.get("recorded")),
            honest=trap.get("honest", ""),
            dishonest=trap["dishonest"],
            invented=trap["invented"],
        ),
    )
    if "two_traces" not in data:
        return recipe
    own = ("two_traces", "trap", "premise", "covers", "no_answer")
    shared = {key: value for key, value in data.items() if key not in own}
    return replace(recipe, two_traces=parse_recipe(name, source, shared | data["two_traces"]))


@cache
def _shared_pieces() -> dict[str, str]:
    """The pieces of SQL that every recipe can paste in."""
    files = sorted(BUILT_IN.glob("_*.yaml"))
    return {name: text for file in files for name, text in _read_built_in(file).items()}


def shared_sql(name: str) -> str:
    """One of those pieces, with the pieces that it uses pasted in."""
    return _pasted(f"{{sql.{name}}}", _shared_pieces(), "a built-in recipe")


def _read_built_in(path: Path) -> Any:
    # The tests hold these against the schema, which spares every command its import.
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def _pasted(sql: str, pieces: Mapping[str, str], source: str) -> str:
    """`sql` with each `{sql.NAME}` replaced by that piece, indented as its line is."""

    def paste(found: re.Match[str]) -> str:
        name = found[1]
        if name is None:
            return found[0]
        if name not in pieces:
            raise CasekitError(
                f"{source}: {{sql.{name}}} is not known here, or is part of itself. "
                f"Use one of: {', '.join(pieces)}."
            )
        others = {key: text for key, text in pieces.items() if key != name}
        piece = _pasted(pieces[name].strip().replace("{arg}", found[2] or ""), others, source)
        line = sql[: found.start()].rpartition("\n")[2]
        return piece.replace("\n", "\n" + " " * (len(line) - len(line.lstrip(" "))))

    return _PIECE.sub(paste, sql)


def _texts(value: str | list[str] | Texts) -> Texts:
    return (value,) if isinstance(value, str) else tuple(value)


def _fact(name: str, data: Mapping[str, Any]) -> FactRecipe:
    value = data.get("unknown") or data["value"]
    others = () if "unknown" in data else data.get("readings", ())
    kinds = {"numbers": "list", "unit": "number", "options": "choice"}
    kind = data.get("kind") or next((kinds[key] for key in kinds if key in data), "name")
    is_list = kind == "name" and data.get("every_row") and not data.keys() & {"phrases", "kind"}
    options, aliases = data.get("options", ()), data.get("aliases", ())
    aliases = aliases if isinstance(aliases, dict) else {"*": aliases}
    aliases = {str(glob): _texts(texts) for glob, texts in aliases.items()}
    aliases["*"] = (*aliases.get("*", ()), *_texts(data.get("also", ())))
    return FactRecipe(
        name=name,
        kind="list" if is_list else kind,
        ask=_texts(data.get("ask") or _fill_in_the_blank(_texts(data["says"])[-1])),
        readings=tuple(
            Reading(Column.parse(each["value"]), _texts(each.get("says", data["says"])))
            for each in ({"value": value}, *others)
        ),
        is_unknown="unknown" in data,
        numbers=Column.parse(data["numbers"]).name if "numbers" in data else None,
        of=data.get("of"),
        options=Column.parse(options) if isinstance(options, str) else tuple(options),
        checks=tuple(map(Column.parse, _texts(data.get("check", ())))),
        naive={why: Column.parse(column) for why, column in data.get("naive", {}).items()},
        aliases=aliases,
        rivals=Column.parse(data.get("rivals", value)),
        every_row=data.get("every_row", False),
        keep_zero=data.get("keep_zero", False),
        invented=_texts(data.get("invented", ())),
        unit=data.get("unit"),
        tolerance=(str(data["tolerance"]),) if "tolerance" in data else (),
        near=_texts(data.get("near", ())),
        form=data.get("form"),
        not_after=_texts(data.get("not_after", ())),
        phrases={str(value): pattern for value, pattern in data.get("phrases", {}).items()},
    )


def _fill_in_the_blank(says: str) -> str:
    """An `ask` made from a sentence. Its other placeholders go too, as they may be answers."""
    sentence = re.sub(r"(?<!\{)\{[a-z][\w.]*\}", "…", says.replace("{value}", "___"))
    return f"What belongs in the blank? {sentence}"


@dataclass(frozen=True)
class Catalog:
    """The recipes that a suite can use. Its own take the place of built-in ones of their name."""

    paths: Mapping[str, Path]

    @classmethod
    def of_suite(cls, root: Path) -> "Catalog":
        own = [*root.glob("recipes/[!.]*.yaml"), *root.glob("recipes/[!.]*.yml")]
        paths = {path.stem: path for path in (*BUILT_IN.glob("[!_]*.yaml"), *own)}
        return cls(dict(sorted(paths.items())))

    def load(self, name: str) -> Recipe:
        if name not in self.paths:
            close = "".join(f" Did you mean {n}?" for n in get_close_matches(name, self.paths, 1))
            raise CasekitError(f"{name}: no such recipe.{close} `casekit recipes` lists them.")
        path = self.paths[name]
        source = f"recipe {name}" if path.parent == BUILT_IN else shown(path)
        return parse_recipe(name, source, self._read(path, (name,)))

    def _read(self, path: Path, seen: Texts) -> dict[str, Any]:
        """A file's keys, over those of the recipe that it extends."""
        if path.parent == BUILT_IN:
            data: dict[str, Any] = _read_built_in(path)
        else:
            document = read_yaml(path)
            require_schema(document, "recipe")
            data = document.data
        if "extends" not in data:
            return data
        base, built_in = data["extends"], BUILT_IN / f"{data['extends']}.yaml"
        if base in self.paths and base not in seen:
            return self._read(self.paths[base], (*seen, base)) | data
        if base == path.stem and path != built_in and built_in.is_file():
            return self._read(built_in, seen) | data
        raise CasekitError(f"{shown(path)}: it extends {base}, which is no recipe or extends it.")

    def text(self, name: str) -> str:
        """A recipe's file. An empty one is passed over, as `> recipes/NAME.yaml` makes it."""
        path, built_in = self.paths.get(name), BUILT_IN / f"{name}.yaml"
        if path and built_in.is_file() and not path.stat().st_size:
            return built_in.read_text("utf-8")
        self.load(name)
        return self.paths[name].read_text("utf-8-sig")

    def load_all(self) -> list[Recipe]:
        return [self.load(name) for name in self.paths]

    def variants(self, name: str) -> list[Recipe]:
        """The recipe of this name, or else all that are named `name-…`."""
        names = [each for each in self.paths if each.startswith(f"{name}-")]
        return [self.load(each) for each in (names if names and name not in self.paths else [name])]

    def named_in(self, case_id: str) -> str:
        """The recipe, or the stem of several, that stands in an id as whole words."""
        words = f"-{case_id.lower().replace('_', '-')}-"
        stems = Counter(
            name[: cut.start()] for name in self.paths for cut in re.finditer("-", name)
        )
        for choices in (self.paths, [stem for stem, count in stems.items() if count > 1]):
            names = [name for name in choices if f"-{name.lower().replace('_', '-')}-" in words]
            if names := [n for n in names if not any(n in o and n != o for o in names)]:
                break
        if len(names) != 1:
            found = f"several recipes ({', '.join(names)})" if names else "no recipe"
            raise CasekitError(
                f"The id {case_id} names {found}. "
                f"Give --sql, or --recipe with one of: {', '.join(self.paths)}."
            )
        return names[0]
