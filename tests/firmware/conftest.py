import pytest

from tests.support.avr import Avr


@pytest.fixture
def power_up():
    """Makes simulated boards that have sent their first reading."""
    boards = []

    def make(*arguments, **options):
        board = Avr(*arguments, **options)
        boards.append(board)
        board.run_to_reading()
        return board

    yield make
    for board in boards:
        board.close()


@pytest.fixture
def board(power_up):
    return power_up()
