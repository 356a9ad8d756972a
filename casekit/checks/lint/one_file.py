"""Running the rules on one file.

Each fault is mended in memory as it is found, so that it hides no other and causes no other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import yaml

from casekit.checks.lint import keys, table, whole_case
from casekit.checks.lint.field import Edit, Field, File, Problem, Test, fields
from casekit.checks.lint.recovery import recover
from casekit.findings import Finding, InvalidFile, Rule
from casekit.suite import limits
from casekit.suite.coerce import coerced
from casekit.suite.document import Document, Keys, decode, load_yaml, split_markdown
from casekit.suite.schema import schema_faults
from casekit.suite.variables import Variables

_ALWAYS_ON = {rule.id for rule in table.ALWAYS_ON}


@dataclass(frozen=True)
class LintedFile:
    findings: tuple[Finding, ...]
    meant: Document | None = None
    """As the author meant it. None where it still cannot be used."""
    ignored: frozenset[str] = frozenset()
    repairable: tuple[Finding, ...] = ()
    repaired: str | None = None
    """The file's text with `repairable` mended."""


def lint_markdown(kind: str, path: Path, content: bytes, variables: Variables) -> LintedFile:
    try:
        source = split_markdown(path, decode(path, content))
        if finding := whole_case.missing_frontmatter(kind, source):
            return LintedFile((finding,))
        recovery = recover(source)
    except InvalidFile as error:
        return LintedFile(error.findings)
    unread = [*recovery.repaired, *recovery.guessed]
    if recovery.document is None:
        return LintedFile(_in_order(unread))
    run = _Run(File(kind, coerced(recovery.document, kind), variables))
    run.repair()
    repairable = () if recovery.guessed else (*recovery.repaired, *run.repairable)
    repaired = run.file.document.source.text if repairable else None
    if recovery.complete:
        run.inspect()
    findings = _in_order([*unread, *run.findings])
    meant = run.file.document if recovery.complete and run.usable else None
    return LintedFile(findings, meant, run.ignored, repairable, repaired)


def lint_json(kind: str, document: Document, variables: Variables) -> LintedFile:
    run = _Run(File(kind, coerced(document, kind), variables))
    run.faulty |= {(*each.keys[:-1], meant) for each, meant in run.misspelt_keys()}
    run.judge()
    return LintedFile(_in_order(run.findings), ignored=run.ignored)


def _in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(dict.fromkeys(findings), key=lambda finding: finding.line))


@dataclass
class _Run:
    file: File
    findings: list[Finding] = field(default_factory=list)
    repairable: list[Finding] = field(default_factory=list)
    faulty: set[Keys] = field(default_factory=set)
    """The values that have an error which is not mended."""
    usable: bool = True

    def __post_init__(self) -> None:
        self.fields = fields(self.file)
        names = self.fields[0].top.get("ignore") if self.fields else None
        listed = names if isinstance(names, list) else ()
        self.ignored = frozenset(name for name in listed if isinstance(name, str)) - _ALWAYS_ON

    def repair(self) -> None:
        """Rule by rule, as one repair can bring the next to light."""
        for rule, test in table.REPAIRING.items():
            edits: dict[Edit, Finding] = {}
            for each, problem in self._problems(rule, test, skip_faulty=True):
                finding = self._report(rule, each, problem)
                if problem.edit:
                    edits[problem.edit] = finding
                else:
                    self.faulty.add(each.keys)
            if edits and self._edit(list(edits)):
                self.repairable += edits.values()

    def inspect(self) -> None:
        # Twice, since the other keys are known only once `type` is.
        for _ in range(2):
            renames = []
            for each, meant in self.misspelt_keys():
                assert each.key_node is not None
                start, end = each.key_node.start_mark.index, each.key_node.end_mark.index
                renames.append(Edit(start, end, meant))
            if not (renames and self._edit(renames)):
                break
            mended = len(self.repairable)
            self.repair()
            del self.repairable[mended:]
        self.judge()

    def misspelt_keys(self) -> Iterator[tuple[Field, str]]:
        for each, problem in self._problems(keys.MISSPELT_KEY, keys.misspelt_key):
            self._report(keys.MISSPELT_KEY, each, problem)
            yield each, str(keys.meant_key(each))

    def judge(self) -> None:
        for rule, test in table.ON_KEYS.items():
            for each, problem in self._problems(rule, test):
                self._report(rule, each, problem)
        for place, finding in schema_faults(self.file.document, self.file.kind).items():
            self.usable = False
            if not any(place[:length] in self.faulty for length in range(len(place) + 1)):
                self.findings.append(finding)
                self.faulty.add(place)
        for rule, test in table.ON_VALUES.items():
            for each, problem in self._problems(rule, test, skip_faulty=True):
                self._report(rule, each, problem)
                if rule.severity == "error":
                    self.faulty.add(each.keys)

    def _problems(
        self, rule: Rule, test: Test, skip_faulty: bool = False
    ) -> list[tuple[Field, Problem]]:
        if rule.id in self.ignored:
            return []
        problems = (
            (each, problem)
            for each in self.fields
            if not (skip_faulty and each.keys in self.faulty) and (found := test(each))
            for problem in ([found] if isinstance(found, Problem) else found)
        )
        # Every repair is made, so that a second `--fix` finds none.
        return list(islice(problems, None if rule in table.REPAIRING else limits.FINDINGS))

    def _report(self, rule: Rule, each: Field, problem: Problem) -> Finding:
        finding = rule.at(self.file.document.path, problem.line or each.line, problem.message)
        self.findings.append(finding)
        return finding

    def _edit(self, edits: list[Edit]) -> bool:
        """False, with nothing changed, where the result would not be YAML."""
        source = self.file.document.source
        for edit in sorted(set(edits), key=lambda edit: -edit.start):
            source = source.spliced(edit.start, edit.end, edit.text)
        try:
            document = coerced(load_yaml(source), self.file.kind)
        except (yaml.YAMLError, InvalidFile):
            return False
        self.file = replace(self.file, document=document)
        self.fields = fields(self.file)
        return True
