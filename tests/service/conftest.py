import pytest

from tests.support.processes import DaemonProcess, LiveBoard


@pytest.fixture
def board(tmp_path):
    with LiveBoard(tmp_path) as live:
        yield live


@pytest.fixture
def daemon(tmp_path, broker, subscriber, board):
    """Running, and in clean air."""
    with DaemonProcess(tmp_path, broker.port) as process:
        subscriber.wait_for("alarm/ch4")
        yield process
