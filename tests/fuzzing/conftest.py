"""`pytest tests/fuzzing --hypothesis-profile=long` tries many more inputs."""

import faulthandler

import pytest
from hypothesis import HealthCheck, settings

short = settings(
    max_examples=50,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("short", short)
settings.register_profile("long", short, max_examples=1000)
if settings.get_current_profile_name() != "long":
    settings.load_profile("short")


@pytest.fixture(autouse=True)
def no_hang():
    faulthandler.dump_traceback_later(600, exit=True)
    yield
    faulthandler.cancel_dump_traceback_later()
