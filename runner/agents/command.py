"""Any other program: the prompt on standard input, the answer on standard output."""

import os
import re
import shutil
from itertools import islice
from pathlib import Path

from casekit.errors import CasekitError
from runner.agents import plain
from runner.agents.base import Agent, Environ, Launch, Missing, Program, Request, with_interpreter
from runner.sandbox.access import Access, allowed

_INTERPRETER = re.compile(r"(python|node|perl|ruby|bun|(ba|da|z)?sh)[\d.]*")


class Command(Agent):
    name = "command"
    how_to_install = "Give --agent-command a program on PATH, or the path to an executable file."
    takes = frozenset[str]()
    grace_seconds = 0

    def program(self, command: tuple[str, ...]) -> Program:
        if not command:
            raise CasekitError("--agent command needs a program. Name it with --agent-command.")
        found = shutil.which(command[0])
        if found is None:
            raise Missing(f"{command[0]}: no such program. {self.how_to_install}")
        # Links are not followed, since a virtualenv's python knows itself by its own path.
        program = with_interpreter(Path(found).absolute())
        # Only an interpreter's script is shown. Any other file that is named stays hidden.
        scripts = filter(_is_file, command[1:] if _INTERPRETER.fullmatch(Path(found).name) else ())
        files = {word: Path(word).absolute() for word in islice(scripts, 1)}
        arguments = (str(files.get(word, word)) for word in command[1:])
        return Program((*program.argv, *arguments), (*program.install, *files.values()))

    def access(self, environ: Environ) -> Access:
        return Access(allowed(environ, ()), login="not needed")

    def launch(self, request: Request, access: Access, home: Path) -> Launch:
        return Launch((), request.prompt)

    def transcript(self, stdout: bytes, home: Path, program: Program) -> bytes:
        return plain.record(stdout.decode("utf-8", "replace"))


def _is_file(word: str) -> bool:
    return os.access(word, os.F_OK) and Path(word).is_file()


AGENT = Command()
