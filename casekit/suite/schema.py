"""Holding a document against its schema in `schemas/`."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from casekit.findings import Finding, InvalidFile
from casekit.suite.document import Document

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

SCHEMAS = Path(__file__).parent.parent / "schemas"


@cache
def load_schema(name: str) -> Any:
    return json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())


@cache
def validator(name: str) -> "Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(load_schema(name))


def require_schema(document: Document, name: str) -> None:
    findings = [
        Finding("schema", "error", document.path, document.line_of(*error.path), error.message)
        for error in validator(name).iter_errors(document.data)
    ]
    if findings:
        raise InvalidFile(findings)
