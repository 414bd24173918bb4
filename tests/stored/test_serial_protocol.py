"""The lines that each release's sketch and daemon sent. Never rewrite one."""

from contextlib import closing
from pathlib import Path

import pytest

from gaswatch.formats import wire
from tests.support.avr import RELAY, Avr

each_release = pytest.mark.parametrize(
    "samples",
    [Path(__file__).parent / it for it in ("format-1", "format-2")],
    ids=lambda it: it.name,
)


@each_release
def test_the_daemon_reads_every_line_of_an_old_sketch(samples):
    sent = (samples / "from-board.txt").read_bytes()
    messages = wire.Decoder().feed(sent)
    assert {type(it) for it in messages} == {wire.Hello, wire.Reading, wire.Button}
    assert b"".join(map(wire.encode, messages)) == sent


@each_release
def test_the_sketch_obeys_an_old_daemon(samples):
    with closing(Avr()) as board:
        board.run_to_reading()
        assert not board.level(RELAY)
        for line in (samples / "to-board.txt").read_bytes().splitlines(keepends=True):
            board.send(line)
            board.run(0.2)
        assert (len(board.sent(wire.Hello)), board.level(RELAY)) == (2, 1)
