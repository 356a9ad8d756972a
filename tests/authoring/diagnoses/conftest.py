from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from casekit.authoring.derive import derive
from casekit.authoring.recipe import BUILT_IN, Catalog
from casekit.authoring.request import Request
from casekit.engine.evaluate import CachedTrace

load_recipe = cache(Catalog.of_suite(BUILT_IN).load)


class Keys(dict):
    """By fact, the main expected value of a derived case."""

    def __init__(self, draft):
        self.draft = draft
        self.settings = {name: page.settings for name, page in draft.graders.items()}
        del self.settings["measured"]
        super().__init__((name, self.accepted(name)[0]) for name in self.settings)

    def accepted(self, fact):
        expected = self.settings[fact]["expected"]
        return expected if isinstance(expected, list) else [expected]

    def naive(self, fact):
        truth = self.settings[fact]["truth"]
        block = truth[0] if isinstance(truth, list) else truth
        return [method["value"] for method in block.get("naive", ())]


@pytest.fixture
def opened(tmp_path):
    """Opens traces, given as paths or bytes, and gives a function from a recipe to its keys."""

    @contextmanager
    def opened(*sources):
        with ExitStack() as stack:
            traces = []
            for number, source in enumerate(sources):
                path = source
                if isinstance(source, bytes):
                    path = tmp_path / f"{number}.pftrace"
                    path.write_bytes(source)
                traces.append(stack.enter_context(CachedTrace(path)))

            def keys_of(recipe, process=None, needs_premise=True):
                request = Request(load_recipe(recipe), process, needs_premise=needs_premise)
                return Keys(derive(request, traces))

            yield keys_of

    return opened


@pytest.fixture
def keys(opened):
    def keys(recipe, *sources, **options):
        with opened(*sources) as keys_of:
            return keys_of(recipe, **options)

    return keys
