"""Names from a trace as answers write them: whole, shortened, or as a family.

The patterns keep to what Python's `re` reads, since Perfetto's runner uses that.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from casekit.grading.check import Span
from casekit.grading.short_forms import (
    DISTINCT,
    FORMS,
    SCOPE,
    Form,
    form_of,
    of_function,
    short_forms_of,
    tails_of,
    without_templates,
)
from casekit.grading.short_forms import LONG as LONG
from casekit.grading.text import visible

UNHEARD_OF = "org.sample.notes"
"""A plausible name for a wrong answer."""

_LONGEST = 4000
"""Characters of a claimed name that are compared."""

_THREAD_NAME = 15
"""Characters. Linux cuts a thread's name there."""

_ESCAPED_IN_MARKDOWN = "_*[]<>|#~`$"
_SPECIAL = ".^$*+?{}[]|()"
_WORDS = re.compile(r"\w+")
_PLACEHOLDER = re.compile(r"(?<=\w)[-_# ]#?(?:N|\*|<\w+>|\{\w+\})$")
"""What people write for the number of a family's member, as in `step#N`."""


def a_member(name: str) -> str:
    """The name itself, or one name of its family."""
    return name.replace("*", "7") if name.strip("* ") and not name.endswith(")") else name


def without_signature(name: str) -> str:
    return re.split(r"(?<=\w)[<(]", name)[0]


def escape(text: str) -> str:
    """A pattern for `text`, also where Markdown escapes it or a line breaks in it."""
    return "".join(
        r"\s+" if c == " " else r"\\?" * (c in _ESCAPED_IN_MARKDOWN) + _exactly(c)
        for c in re.sub(r"[^\S\x1c-\x1f]+", " ", text)  # `regex` takes those four for no space.
    )


def _exactly(character: str) -> str:
    if character == "\\":
        return r"\x5c"  # A doubled backslash looks like a slip in quoting.
    if not character.isprintable():
        return character.encode("unicode_escape").decode()
    return "\\" * (character in _SPECIAL) + character


# A family's varying part: a member's own, or what people write in its place.
_VARYING = r"(?:[\w#$.:/…–-]{0,60}\w|\\?\*|#+|…|\.\.\.|<\w*>|\{[\w.,]*\}|\[[\w.,-]*\])"


def _spelt(spelling: str) -> str:
    """A pattern for a spelling in which `*` is a family's varying part."""
    if not spelling.strip("* "):
        return escape(spelling)
    return _VARYING.join(map(escape, re.split(r"\*+", spelling)))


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
        return FORMS[self.form or form_of(self._names[0])]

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
            short = [name, *short_forms_of(name, self._form)]
            short += [last] if len(last) > 3 and last[0].isalpha() and last not in _KINDS else []
            head = name.partition(" (")[0]
            short += [head] if " " in head else []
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
    bare = without_templates(said.replace("(anonymous namespace)::", ""))
    for form in (said, said.partition("(")[0], bare, bare.partition("(")[0]):
        # Only code has a return type. Other words before a name may make it another name.
        is_code = said != form or "::" in form
        marks = r"\.|::|(?<=\w)#(?=[a-z])" + "| [*&]*" * is_code
        # A slash between two plain words offers both of them.
        marks += "|/" * bool(re.match(r"\.?/|\w+\.", form))
        tails += [form, *tails_of(form, re.compile(marks))]
    return sorted(filter(None, map(str.strip, tails)), key=len, reverse=True)


def _abbreviates(said: str, name: str) -> bool:
    """Whether `said` is `name` cut at an ellipsis, or code with scopes or arguments left out."""
    start, *rest = said.split("…")
    if rest and len(start) >= LONG // 3 and name.startswith(start.rstrip()):
        return _is_subsequence(_WORDS.findall(" ".join(rest)), _WORDS.findall(name))
    if not (of_function(said) and of_function(name) and re.search(r"\w[(<]|::", said + name)):
        return False
    # A name that the trace gives without a signature or templates may be written with them.
    said = said if without_signature(name) != name else of_function(said)[0]
    own, theirs = (SCOPE.split(of_function(each)[0])[-1] for each in (said, name))
    is_distinct = len(own) >= DISTINCT or bool(SCOPE.search(of_function(said)[0]))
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
    taken = {short.casefold() for rival in rivals for short in short_forms_of(rival, form)}
    others = "\n".join((prompt, *rivals))
    shorts = [
        short
        for name in names
        for short in short_forms_of(name, form)
        if short.casefold() not in taken and not _find(short, others, form, flags)
    ]
    spelt = list(dict.fromkeys([*names, *shorts]))
    choices = [_apart(spelling, rivals, form, flags) for spelling in spelt]
    return _whole([*choices, *cuts], spelt, form, flags)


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
