"""Fixtures and settings that every test shares."""

from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.lacking import lacking
from tests.support.mosquitto import Mosquitto, Subscriber

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

RECORDINGS = Path(__file__).parents[2] / "shared" / "recordings"


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings, which may not be redistributed with the project."""
    if not RECORDINGS.is_dir():
        lacking(f"the real recordings in {RECORDINGS}")
    return RECORDINGS


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as client:
        yield client
