"""Patterns that match a name from a trace whole, as answers write it.

They keep to what Python's `re` reads, since Perfetto's runner uses that.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

LONG = 60
"""Characters. Answers cut a longer name short."""

_DISTINCT = 8
"""Characters. A shorter last part of a name is too often an ordinary word."""

_ESCAPED_IN_MARKDOWN = "_*[]<>|#~`$"
_SPECIAL = ".^$*+?{}[]|()"
_SCOPE = re.compile(r"\.|::")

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


def _tails(name: str, separator: re.Pattern[str] = _SCOPE) -> list[str]:
    """`a.b.c` gives `b.c` and `c`."""
    return [name[found.end() :] for found in separator.finditer(name)]


def _hal(program: str) -> list[str]:
    """`android.hardware.audio@2.0-service` is `audio@2.0-service`, or the `audio HAL`."""
    found = re.fullmatch(r"((?:android\.hardware|vendor)(?:\.\w+)+)([-@].*)", program)
    if found is None:
        return []
    tails = _tails(found[1])[-2:]
    spoken = [f"{tails[-1]} HAL", f"{tails[-1]} service", *_EVERYDAY.get(found[1], ())]
    return [found[1], *(tail + found[2] for tail in tails), *spoken]


def _process(name: str) -> list[str]:
    if name.startswith("/"):
        program = name.split()[0]
        base = program.rpartition("/")[2]
        return [program, base, *_hal(base)]
    if not re.fullmatch(r"\w+(\.\w+)+(:[\w.]+)?", name):
        return [*_hal(name), *_EVERYDAY.get(name, ())]
    tails = _tails(name.partition(":")[0])
    suffix = name[len(name.partition(":")[0]) :]
    short = [*tails[-2:-1], *(last for last in tails[-1:] if suffix or len(last) >= _DISTINCT)]
    return [*(tail + suffix for tail in short), *_EVERYDAY.get(name, ())]


def _class(name: str) -> list[str]:
    if wrapped := re.fullmatch(r"(?:java\.lang\.)?Class<(.+)>", name):
        return [f"Class<{tail}>" for tail in (wrapped[1], *_tails(wrapped[1])[-1:])]
    simple = name.rpartition(".")[2]
    outer, _, inner = simple.rpartition("$")
    short = _tails(name)[-2:]
    if outer and inner[:1].isalpha():
        short += [name.replace("$", "."), simple.replace("$", ".")]
        short += [inner] if len(inner) >= _DISTINCT else []
    if name.count("[]") == 1:
        spoken = [simple.replace("[]", word) for word in (" array", " arrays")]
        short += [*spoken, *(words[0].upper() + words[1:] for words in spoken)]
    return short


def _function(name: str) -> list[str]:
    bare = name.replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", bare)) != bare:
        bare = shorter
    words = bare.partition("(")[0].split()
    if not words or not re.fullmatch(r"[\w$.:~]+", words[-1]):
        return []
    *scoped, last = [words[-1], *_tails(words[-1])]
    distinct = not scoped or (len(last) >= _DISTINCT and re.search(r".[A-Z_]", last))
    short = [*scoped[:1], *scoped[-2:], *([last] if distinct else [])]
    if scoped and "." in words[-1]:
        owner = scoped[-1].partition(".")[0]
        short += [f"{owner}#{last}", f"{owner}::{last}", f"{owner.replace('$', '.')}.{last}"]
    return short


def _slice(name: str) -> list[str]:
    if re.match(r"[^<(]*::.*[<(]|void |\w+\(.*\)$", name):
        return _function(name)
    short = [name.strip("#[] ")]
    # Some versions of the engine leave a JSON trace's escapes in its names, and some do not.
    with suppress(ValueError):
        short += [json.loads(f'"{name}"').strip()] if "\\" in name else []
    if labelled := re.fullmatch(r"(\w+):\w+(?:\.\w+)*\.(\w+)", name):
        short += [labelled[1], f"{labelled[1]}:{labelled[2]}"]
    if len(name) > LONG and (label := re.match(r"[\w ]{5,}(?=: )", name)):
        short.append(label[0])
    return short


def _phrase(name: str) -> list[str]:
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
    "name": Form(_none),
    "process": Form(_process, ignores_case=True),
    "thread": Form(_none, ignores_case=True),
    "class": Form(_class, joints="$", has_arrays=True),
    "function": Form(_function, joints=".$", has_scopes=True),
    "slice": Form(_slice, has_scopes=True),
    "phrase": Form(_phrase, ignores_case=True, joints="$"),
}


@dataclass(frozen=True)
class NamePattern:
    pattern: str
    ignores_case: bool

    def finds(self, text: str) -> bool:
        return re.search(self.pattern, text, re.IGNORECASE * self.ignores_case) is not None


def escape(text: str) -> str:
    """A pattern for `text`, also where Markdown escapes it or a line breaks in it."""
    return "".join(
        r"\s+" if c == " " else r"\\?" * (c in _ESCAPED_IN_MARKDOWN) + _exactly(c)
        for c in re.sub(r"\s+", " ", text)
    )


def _exactly(character: str) -> str:
    if character == "\\":
        return r"\x5c"  # A doubled backslash looks like a slip in quoting.
    if not character.isprintable():
        return character.encode("unicode_escape").decode()
    return "\\" * (character in _SPECIAL) + character


def name_pattern(
    names: Sequence[str], form: Form, rivals: Sequence[str] = (), prompt: str = ""
) -> NamePattern:
    """Matches any of `names`, and the short forms that mean no rival and are not in the prompt."""
    names = [name.strip() for name in names]
    rivals = [rival.strip() for rival in rivals if rival.strip() not in names]
    folded = {name.casefold() for name in names}
    ignores_case = form.ignores_case and not any(r.casefold() in folded for r in rivals)
    cuts = [cut for name in names if (cut := _cut_short(name, rivals))]
    if all(len(name) > LONG for name in names):
        # Nobody spells out a URL or a template to tell it from another, and its numbers will.
        rivals = [rival for rival in rivals if len(rival) <= LONG]
    taken = {short.casefold() for rival in rivals for short in form.short_forms(rival)}
    others = "\n".join((prompt, *rivals))
    shorts = [
        short
        for name in names
        for short in form.short_forms(name)
        if short
        and short.casefold() not in taken
        and not _whole([escape(short)], [short], form, ignores_case).finds(others)
    ]
    spellings = list(dict.fromkeys([*names, *shorts]))
    choices = [_apart(spelling, rivals, form, ignores_case) for spelling in spellings]
    return _whole([*choices, *cuts], spellings, form, ignores_case)


def mention(name: str) -> str:
    """A looser pattern, for the words that a number stands near."""
    shorts = (short for form in ("process", "class", "slice") for short in _shorts(form, name))
    spellings = dict.fromkeys(spelling[:LONG] for spelling in (name.strip(), *shorts))
    # A spelling that ends in a shorter one adds nothing.
    kept = [s for s in spellings if not any(re.search(rf"\W{escape(t)}$", s) for t in spellings)]
    end = "(?![a-z0-9])" if len(name) <= LONG else ""
    return f"(?<![a-z0-9]){_either(map(escape, kept))}{end}"


def _shorts(form: str, name: str) -> list[str]:
    """The short forms of a name that may or may not be of that form."""
    fits = form != "class" or re.fullmatch(r"(?:[\w.]+\.[A-Z][\w$]*|\w+(?=\[))(?:\[\])*", name)
    found = FORMS[form].short_forms(name) if fits else []
    if form == "slice" and re.fullmatch(r"\S*(?:\.[A-Z]\S*\.|::)\S+|.*\(.*\)", name):
        found += _function(name)
    return [short for short in found if short]


def _either(choices: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(choices))
    return distinct[0] if len(distinct) == 1 else f"(?:{'|'.join(distinct)})"


def _whole(
    choices: Sequence[str], spellings: Sequence[str], form: Form, ignores_case: bool
) -> NamePattern:
    # Not \w: Chinese text runs right up to a name, and an underscore may be Markdown.
    letter = "[A-Za-z0-9]" if "".join(spellings).isascii() else r"[^\W_\u2e80-\ud7ff]"
    before = rf"(?<!{letter})(?<!{letter}[-.:#$_])(?<!{letter}\\_)"
    after = rf"(?!(?:[{form.joints}]|{'::|' * form.has_scopes}[\\_]*){letter})"
    before += f"(?<!{letter}::)" * form.has_scopes
    after += r"(?!\\?\[\\?\])" * form.has_arrays
    return NamePattern(before + _either(choices) + after, ignores_case)


def _apart(spelling: str, rivals: Sequence[str], form: Form, ignores_case: bool) -> str:
    """`spelling`, but not where it is a part of a rival, as `draw` is of `draw frame`."""
    plain = _whole([escape(spelling)], [spelling], form, ignores_case)
    guards = []
    for rival in rivals:
        if found := re.search(plain.pattern, rival, re.IGNORECASE * ignores_case):
            if rest := rival[found.end() :]:
                guards.append(f"(?!{escape(found[0] + rest[:LONG])})")
            elif lead := rival[: found.start()]:
                guards.append(f"(?<!{''.join(map(_exactly, lead[-LONG:]))})")
    return "".join(dict.fromkeys(guards)) + escape(spelling)


def _cut_short(name: str, rivals: Sequence[str]) -> str | None:
    """The start of a long name, where it tells the name from every rival."""
    for length in range(LONG // 2, len(name) - LONG // 2, 5):
        if not any(rival.startswith(name[:length]) for rival in rivals):
            return escape(name[:length].rstrip()) + r"\S*"
    return None


@dataclass(frozen=True)
class Spellings:
    """The ways to write one thing's name."""

    names: tuple[str, ...]
    """The name as the trace has it, and then its aliases."""
    form: str | None = None
    rivals: tuple[str, ...] = ()

    def pattern(self, prompt: str = "") -> str:
        found = name_pattern(self.names, FORMS[self.form or "name"], self.rivals, prompt)
        return f"(?i:{found.pattern})" if found.ignores_case else found.pattern

    def is_meant_by(self, said: str) -> bool:
        return re.search(self.pattern(), said) is not None
