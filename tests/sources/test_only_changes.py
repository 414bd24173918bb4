"""A source that sends only changes is sound while it says that it is online."""

from random import Random

import pytest

from gaswatch.service.control import ask_status
from gaswatch.store import pace_file
from tests.support.feed import Feed, has, is_alarm, is_raised
from tests.support.mosquitto import Subscriber
from tests.support.processes import DaemonProcess
from tests.support.rig import DAY, HOUR, MINUTE
from tests.support.waiting import wait_until

TOPIC, STATUS = "loft/sensor/mq2/state", "loft/status"


def online(value="0.60", **options):
    feed = Feed(
        {"inputs": {"mq2_1": {"topic": TOPIC, "unit": "v", "online_topic": STATUS}}}, **options
    )
    if value:
        feed.send(TOPIC, value, retained=True)
    feed.send(STATUS, "online", retained=True)
    return feed


def leak(feed):
    began = feed.now
    for value in ("1.90", "3.40", "3.85"):
        feed.repeat(TOPIC, value, 2)
    feed.wait(10 * MINUTE)
    return began


@pytest.mark.parametrize("value", ["0.60", "1.10"])  # The second is near an ESP32's default top.
def test_hours_without_a_message_are_sound_and_a_leak_then_alarms(value):
    feed = online(value)
    feed.wait(3 * HOUR)
    assert feed.first(lambda it: it.faults) is None
    assert feed.state.status == "ok"
    assert feed.first(is_alarm, leak(feed)) < 10
    assert (is_alarm(feed.state), feed.state.faults) == (True, ())


@pytest.mark.parametrize("word", ["offline", "Offline", "", "sleeping"])
def test_offline_is_silence_at_once_however_seldom_it_had_sent(word):
    feed = online()
    for seconds, value in [(700, "0.65"), (300, "0.60"), (900, "0.65"), (500, "0.60")]:
        feed.repeat(TOPIC, value, seconds, seconds)
    feed.send(STATUS, word)
    began = feed.now
    feed.wait(30)
    assert feed.first(has("board:silent"), began) < 10
    assert "says that the node is offline" in feed.problem
    feed.send(STATUS, "online")
    feed.wait(2 * MINUTE)
    assert feed.state.status == "ok"


def test_a_retained_value_counts_for_nothing_while_its_node_is_not_online():
    feed = Feed({"inputs": {"mq2_1": {"topic": TOPIC, "unit": "v", "online_topic": STATUS}}})
    feed.send(TOPIC, "3.5", retained=True)
    feed.wait(MINUTE)
    assert (feed.frames, feed.state.faults) == ([], ("board:silent",))


def test_without_the_broker_nothing_is_held_and_a_change_may_have_been_missed():
    feed = online()
    feed.wait(HOUR)
    feed.lose_broker()
    feed.wait(10)
    assert "board:silent" in feed.state.faults
    feed.send(STATUS, "online", retained=True)
    feed.wait(10)
    assert (feed.state.status, feed.state.ppm["ch4"]) == ("fault", None)
    assert "must retain" in feed.problem


@pytest.mark.parametrize("word", ["unavailable", "nan"])
def test_a_message_with_no_value_ends_the_last_one(word):
    feed = online()
    feed.wait(HOUR)
    feed.repeat(TOPIC, word, 20, 20)
    assert "mq2_1:missing" in feed.state.faults


def test_a_spike_that_the_next_reading_takes_back_is_no_gas():
    feed = online()
    feed.wait(HOUR)
    feed.repeat(TOPIC, "3.90", 2)
    feed.repeat(TOPIC, "0.60", MINUTE, MINUTE)
    assert feed.first(is_raised) is None


@pytest.mark.parametrize("every", [2, 10, 60, 300])
def test_a_steady_sender_keeps_its_pace_and_is_a_fault_if_it_stops_while_online(every):
    feed, random = online(None), Random(every)
    feed.repeat(TOPIC, lambda _: f"{random.gauss(0.6, 0.004):.3f}", max(HOUR, 200 * every), every)
    assert feed.source.board.interval_s == every
    began = feed.now
    feed.wait(every)  # One message is lost.
    feed.repeat(TOPIC, lambda _: f"{random.gauss(0.6, 0.004):.3f}", 5 * every, every)
    assert feed.first(lambda it: it.faults, began) is None
    feed.wait(3 * every + 2 * MINUTE)
    assert "mq2_1:stuck" in feed.state.faults


def test_a_quiet_steady_sender_that_stops_while_online_is_a_fault_after_an_hour():
    feed = online(None)
    feed.repeat(TOPIC, "0.60", 10 * MINUTE)
    began = feed.now
    feed.wait(2 * HOUR)
    assert feed.first(has("mq2_1:missing"), began) == pytest.approx(HOUR, abs=10)


def test_a_slow_node_is_missed_as_soon_as_it_is_offline():
    feed = online(None)
    feed.repeat(TOPIC, "0.60", HOUR, 300)
    feed.send(TOPIC, "0.60")
    feed.wait(30)
    feed.send(STATUS, "offline")
    feed.wait(10)
    assert "board:silent" in feed.state.faults
    feed.send(STATUS, "online")
    feed.wait(2 * MINUTE)
    assert feed.state.status == "ok"


def test_a_value_is_not_held_for_ever():
    feed = online()
    feed.wait(HOUR)
    stillness = feed.session.detector.conditioner.sensors[0].moment().wire.stillness
    stillness.rested_s = 7 * DAY - MINUTE
    feed.wait(2 * MINUTE)
    assert HOUR < feed.first(has("mq2_1:stuck")) < HOUR + 2 * MINUTE


def test_the_gaps_between_changes_are_not_remembered_as_a_pace(tmp_path, monkeypatch):
    saved = []
    monkeypatch.setattr(pace_file, "save_paces", lambda _, paces: saved.append(paces))
    feed = online(state_dir=tmp_path)
    for seconds, value in [(700, "0.65"), (300, "0.60"), (90, "0.65"), (500, "0.60")]:
        feed.repeat(TOPIC, value, seconds, seconds)
    assert (saved, feed.source.board.interval_s) == ([], 2)


def test_the_real_daemon_holds_through_a_reload_and_not_without_its_broker(tmp_path, broker):
    sensors = {"inputs": {"mq2_1": {"topic": TOPIC, "unit": "v", "online_topic": STATUS}}}
    with DaemonProcess(tmp_path, broker.port, sensors=sensors).start(speed=40) as daemon:

        def faults():
            state = ask_status(daemon.state_dir).state
            return state and state.faults

        with Subscriber(broker.port, "gaswatch/#") as node:
            node.publish(STATUS, "online", retain=True)
            node.publish(TOPIC, "0.60", retain=True)
            node.wait_for("lab/state", lambda it: it["status"] == "ok")
            daemon.reload(sensors={**sensors, "fuel": "lpg"})
            node.wait_for("lab/state", lambda it: "lpg" in it["ppm"] and it["status"] == "ok")
            node.publish(TOPIC, "3.80", retain=True)
            node.wait_for("alarm/lpg", lambda it: it["level"] == "critical")
        broker.stop()
        wait_until(lambda: "board:silent" in faults())
        broker.start()
