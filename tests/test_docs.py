import os
import re
import sys
from pathlib import Path

import pytest

from scripts.generate_docs import DOCS, PAGES
from tests.support.parts import ROOT

MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def examples(page):
    return re.findall(r"^```sh\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_up_to_date(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "run `make docs`"


@pytest.mark.parametrize("page", [*filter(examples, MANUAL)], ids=lambda page: page.name)
def test_the_examples_run_with_no_key_and_no_network(page, lab):
    lab.env = {name: lab.env[name] for name in ("HOME", "TMPDIR", "LANG", "CASEKIT_CACHE_DIR")}
    lab.env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    lab.env["CASEKIT_ENGINE_DIR"] = os.environ["CASEKIT_ENGINE_DIR"]
    done = lab.run("/bin/sh", "-euxc", "\n".join(examples(page)))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
