from types import SimpleNamespace

import pytest
from helpers import make_frame
from hypothesis import settings
from models import MODELS, SUMMARIES

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def frame():
    return make_frame()


def pytest_runtest_setup(item):
    """Skips a model's turn in a test that it is exempt from."""
    models = MODELS | SUMMARIES
    for given in getattr(item, "callspec", SimpleNamespace(params={})).params.values():
        model = models.get(given) if isinstance(given, str) else given
        for start, reason in getattr(model, "exempt", {}).items():
            if item.name.startswith(f"test_{start}"):
                pytest.skip(reason)
