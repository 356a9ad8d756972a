"""How answers shorten the name of a process, a class, a function or a slice."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

LONG = 60
"""Characters. Answers cut a longer name short."""

DISTINCT = 8
"""Characters. A shorter last part of a name is too often an ordinary word."""

_DEEPEST = 12
"""Templates inside templates."""

SCOPE = re.compile(r"\.|::")
_JOINT = "-_#:/. "

_EVERYDAY = {
    "system_server": ("system server", "SystemServer"),
    "com.android.chrome": ("Chrome",),
    "com.android.systemui": ("System UI",),
    "com.android.vending": ("Play Store",),
    "com.google.android.apps.nexuslauncher": ("Pixel Launcher",),
    "com.google.android.gm": ("Gmail",),
    "com.google.android.gms": ("Play services",),
    "android.hardware.graphics.composer": ("hardware composer", "HWComposer", "HWC"),
}


def _none(name: str) -> list[str]:
    return []


def tails_of(name: str, separator: re.Pattern[str] = SCOPE) -> list[str]:
    """`a.b.c` gives `b.c` and `c`."""
    return [name[found.end() :] for found in separator.finditer(name)]


def _of_hal(program: str) -> list[str]:
    """`android.hardware.audio@2.0-service` is `audio@2.0-service`, or the `audio HAL`."""
    found = re.fullmatch(r"((?:android\.hardware|vendor)(?:\.\w+)+)([-@].*)", program)
    if found is None:
        return []
    tails = tails_of(found[1])[-2:]
    spoken = [f"{tails[-1]} HAL", f"{tails[-1]} service", *_EVERYDAY.get(found[1], ())]
    return [found[1], *(tail + found[2] for tail in tails), *spoken]


def _of_process(name: str) -> list[str]:
    if name.startswith("/"):
        program = name.split()[0]
        base = program.rpartition("/")[2]
        return [program, base, *_of_hal(base)]
    if not re.fullmatch(r"\w+(\.\w+)+(:[\w.]+)?", name):
        return [*_of_hal(name), *_EVERYDAY.get(name, ())]
    tails = tails_of(name.partition(":")[0])
    suffix = name[len(name.partition(":")[0]) :]
    short = [*tails[-2:-1], *(last for last in tails[-1:] if suffix or len(last) >= DISTINCT)]
    return [*(tail + suffix for tail in short), *_EVERYDAY.get(name, ())]


def _of_class(name: str) -> list[str]:
    if wrapped := re.fullmatch(r"(?:java\.lang\.)?Class<(.+)>", name):
        return [f"Class<{tail}>" for tail in (wrapped[1], *tails_of(wrapped[1])[-1:])]
    simple = name.rpartition(".")[2]
    outer, _, inner = simple.rpartition("$")
    short = tails_of(name)[-2:]
    if outer and inner[:1].isalpha():
        short += [name.replace("$", "."), simple.replace("$", ".")]
        short += [inner] if len(inner) >= DISTINCT else []
    if name.count("[]") == 1:
        spoken = [simple.replace("[]", word) for word in (" array", " arrays")]
        short += [*spoken, *(words[0].upper() + words[1:] for words in spoken)]
    return short


def without_templates(name: str) -> str:
    for _ in range(_DEEPEST):
        name = re.sub(r"<[^<>]*>", "", name)
    return name


def of_function(name: str) -> list[str]:
    bare = without_templates(name.replace("(anonymous namespace)::", ""))
    words = bare.partition("(")[0].split()
    if not words or not re.fullmatch(r"[\w$.:~]+", words[-1]):
        return []
    *scoped, last = [words[-1], *tails_of(words[-1])]
    distinct = not scoped or (len(last) >= DISTINCT and re.search(r".[A-Z_]", last))
    short = [*scoped[:1], *scoped[-2:], *([last] if distinct else [])]
    if scoped and "." in words[-1]:
        owner = scoped[-1].partition(".")[0]
        short += [f"{owner}#{last}", f"{owner}::{last}", f"{owner.replace('$', '.')}.{last}"]
    return short


def _of_slice(name: str) -> list[str]:
    if re.match(r"[^<(]*::.*[<(]|void |\w+\(.*\)$", name):
        return of_function(name)
    short = [name.strip("#[] ")]
    if method := re.fullmatch(r"\w+#([a-z]+[A-Z]\w+)", name):
        short.append(method[1])
    # Some versions of the engine leave a JSON trace's escapes in its names, and some do not.
    with suppress(ValueError):
        short += [json.loads(f'"{name}"').strip()] if "\\" in name else []
    if labelled := re.fullmatch(r"(\w+):\w+(?:\.\w+)*\.(\w+)", name):
        short += [labelled[1], f"{labelled[1]}:{labelled[2]}"]
    if len(name) > LONG and (label := re.match(r"[\w ]{5,}(?=: )", name)):
        short.append(label[0])
    return short


def _of_phrase(name: str) -> list[str]:
    return [" ".join(name.split()[:4]).rstrip(":,."), name.replace("_", " ")]


@dataclass(frozen=True)
class Form:
    short_forms: Callable[[str], list[str]]
    ignores_case: bool = False
    joints: str = "-.:#$"
    """What binds a further word to the name's end, and so makes it another name."""
    has_scopes: bool = False
    """`Other::name` is another name too."""
    has_arrays: bool = False
    """`name[]` is another name too."""


FORMS = {
    "name": Form(_none, ignores_case=True),
    "process": Form(_of_process, ignores_case=True),
    "thread": Form(_none, ignores_case=True),
    "class": Form(_of_class, joints="$", has_arrays=True),
    "function": Form(of_function, joints=".$", has_scopes=True),
    "slice": Form(_of_slice, has_scopes=True),
    "phrase": Form(_of_phrase, ignores_case=True, joints="$"),
}


def form_of(name: str) -> str:
    """What a name is of, by its shape."""
    if re.fullmatch(r"(?:[\w.]+\.[A-Z][\w$]*|\w+(?=\[))(?:\[\])*", name):
        return "class"
    if re.fullmatch(r"(?:\S*\.)?[A-Z][\w$]*\.\w+|\S*::\S+|.*\w\(.*\)", name):
        return "function"
    if name in _EVERYDAY or re.fullmatch(r"/\S.*|[a-z]\w*(?:\.\w+)+(?:[-@:].*)?", name):
        return "process"
    return "slice" if re.search(r"[:\\]|#[^\W\d]", name) else "name"


def short_forms_of(name: str, form: Form) -> list[str]:
    short = form.short_forms(name)
    if numbered := re.fullmatch(r"(.*[^\W\d_])[-_# ]#?([0-9]+)", name):
        short = [*short, *(f"{numbered[1]}{joint}{numbered[2]}" for joint in (" ", " #"))]
    stem = name.removesuffix("*").rstrip(_JOINT)
    if name.endswith("*") and stem and not stem.startswith("*"):
        short = [*short, stem, f"{stem}s", *form.short_forms(stem)]
    return [each for each in short if each.strip("* ")]
