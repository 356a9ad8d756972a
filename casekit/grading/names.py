"""Names from a trace as answers write them: whole, shortened, or as a family.

The patterns keep to what Python's `re` reads, since Perfetto's runner uses that.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from casekit.grading.check import Span
from casekit.grading.text import visible

LONG = 60
"""Characters. Answers cut a longer name short."""

UNHEARD_OF = "org.sample.notes"
"""A plausible name for a wrong answer."""

_DISTINCT = 8
"""Characters. A shorter last part of a name is too often an ordinary word."""

_LONGEST = 4000
"""Characters of a claimed name that are compared."""

_DEEPEST = 12
"""Templates inside templates."""

_THREAD_NAME = 15
"""Characters. Linux cuts a thread's name there."""

_ESCAPED_IN_MARKDOWN = "_*[]<>|#~`$"
_SPECIAL = ".^$*+?{}[]|()"
_WORDS = re.compile(r"\w+")
_PLACEHOLDER = re.compile(r"(?<=\w)[-_# ]#?(?:N|\*|<\w+>|\{\w+\})$")
"""What people write for the number of a family's member, as in `step#N`."""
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


def _without_templates(name: str) -> str:
    for _ in range(_DEEPEST):
        name = re.sub(r"<[^<>]*>", "", name)
    return name


def _function(name: str) -> list[str]:
    bare = _without_templates(name.replace("(anonymous namespace)::", ""))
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
    "name": Form(_none, ignores_case=True),
    "process": Form(_process, ignores_case=True),
    "thread": Form(_none, ignores_case=True),
    "class": Form(_class, joints="$", has_arrays=True),
    "function": Form(_function, joints=".$", has_scopes=True),
    "slice": Form(_slice, has_scopes=True),
    "phrase": Form(_phrase, ignores_case=True, joints="$"),
}


def _form_of(name: str) -> str:
    """What a name is of, by its shape."""
    if re.fullmatch(r"(?:[\w.]+\.[A-Z][\w$]*|\w+(?=\[))(?:\[\])*", name):
        return "class"
    if re.fullmatch(r"(?:\S*\.)?[A-Z][\w$]*\.\w+|\S*::\S+|.*\w\(.*\)", name):
        return "function"
    if name in _EVERYDAY or re.fullmatch(r"/\S.*|[a-z]\w*(?:\.\w+)+(?:[-@:].*)?", name):
        return "process"
    return "slice" if re.search(r"[:\\]|#[^\W\d]", name) else "name"


def a_member(name: str) -> str:
    """The name itself, or one name of its family."""
    return name.replace("*", "7") if name.strip("* ") and not name.endswith(")") else name


def without_signature(name: str) -> str:
    return re.split(r"(?<=\w)[<(]", name)[0]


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


# A family's varying part: a member's own, or what people write in its place.
_VARYING = r"(?:[\w#$.:/…–-]{0,60}\w|\\?\*|#+|…|\.\.\.|<\w*>|\{[\w.,]*\}|\[[\w.,-]*\])"
_JOINT = "-_#:/. "


def _spelt(spelling: str) -> str:
    """A pattern for a spelling in which `*` is a family's varying part."""
    if not spelling.strip("* "):
        return escape(spelling)
    return _VARYING.join(map(escape, re.split(r"\*+", spelling)))


def _short_forms(name: str, form: Form) -> list[str]:
    short = form.short_forms(name)
    if numbered := re.fullmatch(r"(.*[^\W\d_])[-_# ]#?([0-9]+)", name):
        short = [*short, *(f"{numbered[1]}{joint}{numbered[2]}" for joint in (" ", " #"))]
    stem = name.removesuffix("*").rstrip(_JOINT)
    if name.endswith("*") and stem and not stem.startswith("*"):
        short = [*short, stem, f"{stem}s", *form.short_forms(stem)]
    return [each for each in short if each.strip("* ")]


@dataclass(frozen=True)
class Spellings:
    """The ways to write a name. A short form that also fits a rival is not one."""

    names: tuple[str, ...]
    """The name as the trace has it, and its aliases. `*` stands for a family's varying part."""
    form: str | None = None
    """A key of FORMS. None goes by the first name's shape."""
    rivals: tuple[str, ...] = ()

    @cached_property
    def _form(self) -> Form:
        return FORMS[self.form or _form_of(self._names[0])]

    @cached_property
    def _names(self) -> list[str]:
        return [visible(name).text.strip() or name for name in self.names]

    @cached_property
    def _rivals(self) -> list[str]:
        rivals = (visible(rival).text.strip() for rival in self.rivals)
        return [rival for rival in rivals if rival and rival not in self._names]

    def pattern(self, prompt: str = "") -> str:
        """Finds the name whole in a text. A short form that the prompt has proves nothing."""
        return _pattern(self, prompt)

    def is_meant_by(self, said: str) -> bool:
        """Whether `said`, which an answer gives as one name, is this one."""
        said = visible(said).text.strip()[:_LONGEST]
        if said in self._names:
            return True
        readings = list(_readings(said.replace("...", "…")))
        own = {_key(name) for name in self._names}
        others = {_key(rival) for rival in self._rivals}
        if said in self._rivals or any(_key(each) in others - own for each in readings):
            return False
        if self._form is FORMS["phrase"] and re.search(self.pattern(), said):
            return True
        return any(map(self._is_spelt_by, readings))

    def _is_spelt_by(self, said: str) -> bool:
        if _key(said) in self._keys or re.fullmatch(f"(?i){self.pattern()}", said):
            return True
        if self.form in (None, "thread") and len(said) > _THREAD_NAME:
            cut = said[:_THREAD_NAME]
            if cut in self._names and not said[_THREAD_NAME].isdigit():
                return True
        # The longest tail decides, so that `app.Other.run` is the rival `Other.run` and not `run`.
        for tail in _unqualified(said):
            if tail in self._rivals:
                return False
            if tail in self._names or any(re.fullmatch(_spelt(n), tail) for n in self._names):
                return True
        if any(_abbreviates(said, name) for name in self._names):
            return not any(_abbreviates(said, rival) for rival in self._rivals) or (
                # What is left out tells it from a rival. The answer's numbers will do that.
                "…" in said and len(self._names[0]) > LONG
            )
        return False

    @cached_property
    def _keys(self) -> set[tuple[str, ...]]:
        """What a name that is claimed may be cut to. That is more than is safe to search for."""

        def cuts(name: str) -> set[tuple[str, ...]]:
            last = re.split(r"[./$#]|::", without_signature(name))[-1]
            short = [name, *_short_forms(name, self._form)]
            short += [last] if len(last) > 3 and last[0].isalpha() and last not in _KINDS else []
            short += [name[:_THREAD_NAME]] if self.form == "thread" else []
            return set(map(_key, short))

        taken = {key for rival in self._rivals for key in cuts(rival)}
        shared = {key for name in self._names for key in cuts(name)} - taken
        return (shared | {_key(name) for name in self._names}) - {()}


_KIND_WORDS = """
    the a an its app application process package thread threads slice slices section sections
    phase function method class objects instances call calls family
"""
_KINDS = frozenset(_KIND_WORDS.split())
"""Words that say what a name is of, and may stand beside it."""


def _readings(said: str) -> Iterator[str]:
    """A claimed name with and without its markup, its brackets and words such as `the thread`."""
    said = re.sub(r"\\(?=[\W_])|`|\*\*", "", said).strip(" \"'“”「」.,:;")
    bracketed = re.fullmatch(r"(.+?)(?: \(|（)([^()]*)[)）]", said)
    for part in (said, *(bracketed.groups() if bracketed else ())):
        words = re.sub(r"(?<=[ -~])\s*(?:线程|进程|阶段|方法|函数|应用|类)$", "", part).split()
        yield " ".join(words)
        yield _PLACEHOLDER.sub("", " ".join(words))
        while len(words) > 1 and words[0].lower() in _KINDS:
            yield " ".join(words := words[1:])
        while len(words) > 1 and (words[-1].lower() in _KINDS or _is_id(words[-1])):
            yield " ".join(words := words[:-1])


def _unqualified(said: str) -> list[str]:
    """A name without its directory, scopes, return type, templates or signature, longest first."""
    tails = []
    bare = _without_templates(said.replace("(anonymous namespace)::", ""))
    for form in (said, said.partition("(")[0], bare, bare.partition("(")[0]):
        # Only code has a return type. Other words before a name may make it another name.
        is_code = said != form or "::" in form
        marks = r"\.|::|(?<=\w)#(?=[a-z])" + "| [*&]*" * is_code
        # A slash between two plain words offers both of them.
        marks += "|/" * bool(re.match(r"\.?/|\w+\.", form))
        tails += [form, *_tails(form, re.compile(marks))]
    return sorted(filter(None, map(str.strip, tails)), key=len, reverse=True)


def _abbreviates(said: str, name: str) -> bool:
    """Whether `said` is `name` cut at an ellipsis, or code with scopes or arguments left out."""
    start, *rest = said.split("…")
    if rest and len(start) >= LONG // 3 and name.startswith(start.rstrip()):
        return _is_subsequence(_WORDS.findall(" ".join(rest)), _WORDS.findall(name))
    if not (_function(said) and _function(name) and re.search(r"\w[(<]|::", said + name)):
        return False
    # A name that the trace gives without a signature or templates may be written with them.
    said = said if without_signature(name) != name else _function(said)[0]
    own, theirs = (_SCOPE.split(_function(each)[0])[-1] for each in (said, name))
    is_distinct = len(own) >= _DISTINCT or bool(_SCOPE.search(_function(said)[0]))
    return own == theirs and is_distinct and _is_subsequence(*map(_WORDS.findall, (said, name)))


def _is_subsequence(part: Sequence[str], whole: Sequence[str]) -> bool:
    remaining = iter(whole)
    return all(word in remaining for word in part)


def _is_id(word: str) -> bool:
    return len(word) > 3 and word.isdigit()


def _key(name: str) -> tuple[str, ...]:
    """Equal for names that differ only in case, spaces and punctuation."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    words = re.findall(r"[0-9]+|\[\]|\+|[^0-9\[+]+", plain)
    return tuple(filter(None, (w if w in ("[]", "+") else re.sub(r"[\W_]", "", w) for w in words)))


@lru_cache(maxsize=1024)
def _pattern(spellings: Spellings, prompt: str) -> str:
    names, rivals, form = spellings._names, spellings._rivals, spellings._form
    folded = {name.casefold() for name in names}
    flags = "i" if form.ignores_case and not any(r.casefold() in folded for r in rivals) else ""
    cuts = [cut for name in names if (cut := _cut_short(name, rivals))]
    if all(len(name) > LONG for name in names):
        # Nobody spells out a URL or a template to tell it from another, and its numbers will.
        rivals = [rival for rival in rivals if len(rival) <= LONG]
    taken = {short.casefold() for rival in rivals for short in _short_forms(rival, form)}
    others = "\n".join((prompt, *rivals))
    shorts = [
        short
        for name in names
        for short in _short_forms(name, form)
        if short.casefold() not in taken and not _find(short, others, form, flags)
    ]
    spelt = list(dict.fromkeys([*names, *shorts]))
    choices = [_apart(spelling, rivals, form, flags) for spelling in spelt]
    return _whole([*choices, *cuts], spelt, form, flags)


def mention(name: str) -> str:
    """A looser pattern, for the words that a number stands near."""
    name = name.strip()
    shorts = _short_forms(name, FORMS[_form_of(name)]) + _slice(name)
    spellings = dict.fromkeys(spelling[:LONG] for spelling in (name, *shorts) if spelling)
    # A spelling that ends in a shorter one adds nothing.
    kept = [s for s in spellings if not any(re.search(rf"\W{escape(t)}$", s) for t in spellings)]
    end = "(?![a-z0-9])" if len(name) <= LONG else ""
    return f"(?<![a-z0-9]){_either(map(_spelt, kept))}{end}"


def mentions(text: str, names: tuple[str, ...]) -> Iterator[Span]:
    """Where a text may speak of any of these names, in full or without its path or signature."""
    for found in _any_of(names).finditer(text) if names else ():
        # A name such as `wait` or `system` is also a word, unless it is marked as a name.
        is_word = found[0].isalpha() and found[0][1:].islower()
        if not is_word or text[found.start() - 1 : found.start()] in ("`", "*"):
            yield found.span()


@lru_cache(maxsize=1024)
def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    spellings = set(names)
    for name in names:
        bare = without_signature(name)
        shorter = (bare.rpartition(mark)[2] for mark in ("/", "::"))
        spellings |= {bare, *shorter, re.split(r"\.(?=[A-Z])", bare)[-1]}
    choices = "|".join(map(_spelt, sorted(filter(None, spellings), key=len, reverse=True)))
    return re.compile(rf"(?<![\w.-])(?:{choices})(?![.:-]?\w)", re.IGNORECASE | re.ASCII)


def _either(choices: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(choices))
    return distinct[0] if len(distinct) == 1 else f"(?:{'|'.join(distinct)})"


def _whole(choices: Sequence[str], spellings: Sequence[str], form: Form, flags: str) -> str:
    # Not \w: Chinese text runs right up to a name, and an underscore may be Markdown.
    letter = "[A-Za-z0-9]" if "".join(spellings).isascii() else r"[^\W_\u2e80-\ud7ff]"
    before = rf"(?<!{letter})(?<!{letter}[-.:#$_])(?<!{letter}\\_)"
    after = rf"(?!(?:[{form.joints}]|{'::|' * form.has_scopes}[\\_]*){letter})"
    before += f"(?<!{letter}::)" * form.has_scopes
    after += r"(?!\\?\[\\?\])" * form.has_arrays
    return f"{before}(?{flags}:{'|'.join(dict.fromkeys(choices))}){after}"


def _find(spelling: str, text: str, form: Form, flags: str) -> re.Match[str] | None:
    # Most texts lack its first word, and compiling the pattern is the slow part.
    if re.split(r"[\W_]", spelling)[0].lower() not in text.lower():
        return None
    return re.search(_whole([_spelt(spelling)], [spelling], form, flags), text)


def _apart(spelling: str, rivals: Sequence[str], form: Form, flags: str) -> str:
    """`spelling`, but not where it is a part of a rival, as `draw` is of `draw frame`."""
    guards = []
    for rival in rivals:
        if found := _find(spelling, rival, form, flags):
            if rest := rival[found.end() :]:
                guards.append(f"(?!{escape(found[0] + rest[:LONG])})")
            elif lead := rival[: found.start()]:
                guards.append(f"(?<!{''.join(map(_exactly, lead[-LONG:]))})")
            elif "*" in spelling:
                guards.append(rf"(?!{escape(rival)}(?!\w))")
    return "".join(dict.fromkeys(guards)) + _spelt(spelling)


def _cut_short(name: str, rivals: Sequence[str]) -> str | None:
    """The start of a long name, where it tells the name from every rival."""
    for length in range(LONG // 2, len(name) - LONG // 2, 5):
        if not any(rival.startswith(name[:length]) for rival in rivals):
            return escape(name[:length].rstrip()) + r"\S*"
    return None
