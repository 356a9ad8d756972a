"""Running the rules on one file. A value that has an error gets no second finding."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import yaml

from casekit.checks.lint import keys, syntax, table, whole_case
from casekit.checks.lint.field import Edit, File, Problem, Test, fields
from casekit.findings import Finding, InvalidFile, Rule
from casekit.suite.coerce import coerced
from casekit.suite.document import (
    FINDINGS,
    Document,
    Keys,
    Source,
    decode,
    load_yaml,
    split_markdown,
)
from casekit.suite.schema import schema_faults
from casekit.suite.variables import Variables

_ALWAYS_ON = {rule.id for rule in table.ALWAYS_ON}


@dataclass(frozen=True)
class LintedFile:
    findings: tuple[Finding, ...]
    source: Source | None = None
    """None where the file has no frontmatter to read."""
    ignored: frozenset[str] = frozenset()
    repairs: Mapping[Edit, Finding] = field(default_factory=dict)

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def repaired(self) -> str | None:
        """The file's text with the repairs made. That can bring further faults to light."""
        if not (self.source and self.repairs):
            return None
        source = self.source
        for edit in sorted(self.repairs, key=lambda edit: -edit.start):
            source = source.spliced(edit.start, edit.end, edit.text)
        return source.text


def lint_markdown(kind: str, path: Path, content: bytes, variables: Variables) -> LintedFile:
    try:
        source = split_markdown(path, decode(path, content))
        if finding := whole_case.missing_frontmatter(kind, source):
            return LintedFile((finding,))
        try:
            document = load_yaml(source)
        except yaml.YAMLError as error:
            finding, edit = syntax.explain(source, error)
            return LintedFile((finding,), source, repairs={edit: finding} if edit else {})
    except InvalidFile as error:
        return LintedFile(error.findings)
    return lint_document(kind, document, variables)


def lint_document(kind: str, document: Document, variables: Variables) -> LintedFile:
    document = coerced(document, kind)
    values = fields(File(kind, document, variables))
    names = values[0].top.get("ignore") if values else None
    listed = names if isinstance(names, list) else ()
    ignored = frozenset(name for name in listed if isinstance(name, str)) - _ALWAYS_ON
    findings: list[Finding] = []
    repairs: dict[Edit, Finding] = {}
    faulty: set[Keys] = set()

    def run(rules: Mapping[Rule, Test], on_values: bool) -> None:
        for rule, test in rules.items():
            problems = (
                (each, problem)
                for each in (() if rule.id in ignored else values)
                if not (on_values and each.keys in faulty) and (found := test(each))
                for problem in ([found] if isinstance(found, Problem) else found)
            )
            for each, problem in list(islice(problems, FINDINGS)):
                findings.append(rule.at(document.path, problem.line or each.line, problem.message))
                if problem.edit:
                    repairs[problem.edit] = findings[-1]
                if rule is keys.MISSPELT_KEY:  # The key that was meant is not missing as well.
                    faulty.add((*each.keys[:-1], str(keys.meant_key(each))))
                elif on_values and rule.severity == "error":
                    faulty.add(each.keys)

    run(table.REPAIRING if kind != "conditions" else {}, on_values=True)
    run(table.ON_KEYS, on_values=False)
    for place, finding in schema_faults(document, kind).items():
        if not any(place[:length] in faulty for length in range(len(place) + 1)):
            findings.append(finding)
            faulty.add(place)
    run(table.ON_VALUES, on_values=True)
    in_order = sorted(dict.fromkeys(findings), key=lambda finding: finding.line)
    return LintedFile(tuple(in_order), document.source, ignored, repairs)
