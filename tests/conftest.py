import pytest
from helpers import make_frame
from hypothesis import settings
from models import MODELS

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]


@pytest.fixture
def frame():
    return make_frame()
