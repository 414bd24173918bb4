"""What people are told, on a clock that the test runs."""

from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaswatch.core.events import LEVELS
from gaswatch.fleet.fleet import Fleet
from gaswatch.formats.payloads import (
    AlarmEvent,
    AlarmPayload,
    GasTestPayload,
    SensorPayload,
    StatePayload,
)
from gaswatch.notify.heartbeat import all_watching
from gaswatch.notify.policy import Policy, last_alarms
from gaswatch.notify.troubles import Trouble
from gaswatch.store.notifier_file import Notified
from tests.support.dashboard import INFO

SENSORS = {"mq2_1": SensorPayload(1, 0, 0.3, None)}


class Watch:
    """A detector named lab, its fleet, and the notifier's rules."""

    def __init__(self):
        self.now, self.told = 1e9, Notified()
        self.restart()

    def restart(self):
        self.told = msgspec.json.decode(msgspec.json.encode(self.told), type=Notified)
        self.fleet = Fleet(["lab"], self.now, "terminal")
        self.fleet.recall(last_alarms(self.told), self.now)
        self.policy = Policy(self.told, repeat_s=300)

    def run(self, seconds, ch4="clear", silent=False, connected=True, every_s=2, **fields):
        """The titles of what is sent meanwhile."""
        state = StatePayload(
            "t", "ok", "none", {"ch4": 0}, {}, False, "span", (), SENSORS, {"ch4": ch4}, 0, 0
        )
        payload = msgspec.json.encode(msgspec.structs.replace(state, **fields))
        own = {} if connected else {"broker": Trouble("Broker lost", "", 15)}
        self.sent = []
        for _ in range(seconds // every_s):
            self.now += every_s
            if connected and not silent:
                self.fleet.hear("lab", "state", payload, False, self.now)
            self.sent += self.policy.look(self.fleet.verdicts(self.now), own, connected, self.now)
        return [news.title for news in self.sent]


@pytest.fixture
def watch():
    watch = Watch()
    assert watch.run(60) == []
    return watch


def test_a_leak_from_start_to_end(watch):
    assert watch.run(900, "warning") == ["Methane warning at lab"]
    assert watch.run(610, "alarm") == [
        "Methane alarm at lab",
        *["Methane alarm continues at lab"] * 2,
    ]
    assert {news.urgency for news in watch.sent} == {"alarm"}
    assert watch.run(2, "critical") == ["Critical methane alarm at lab"]
    assert watch.sent[0].body.startswith("Leave now.")
    assert watch.run(2, "warning") == ["Methane down to warning at lab"]
    assert watch.run(900) == ["Methane warning is over at lab"]


def test_a_detector_that_dies_in_alarm_is_still_in_alarm(watch):
    watch.run(2, "alarm")
    assert watch.run(310, silent=True) == ["lab: Not reporting", "Methane alarm continues at lab"]
    assert "not reporting now" in watch.sent[-1].body


@pytest.mark.parametrize("levels", [["alarm"], ["critical", "alarm"], ["alarm", "warning"]])
def test_a_day_in_alarm_fits_a_free_quota_and_is_never_quiet_for_long(watch, levels):
    times = [watch.now]
    for level in levels * (144 // len(levels)):
        watch.run(600, level, every_s=30)
        times += [news.at for news in watch.sent]
    assert 24 < len(times) < 60
    assert max(b - a for a, b in pairwise([*times, watch.now])) <= 3600 + 600
    assert "is over" in watch.run(400)[-1]
    assert len(watch.run(310, "alarm")) == 2


def test_a_restart_does_not_call_a_healthy_detector_silent(watch):
    watch.run(298, "alarm")
    watch.restart()
    assert watch.run(6, silent=True) == []
    assert watch.run(2, "alarm", ppm={"ch4": 2500}) == ["Methane alarm continues at lab"]
    assert "2,000 parts per million (ppm)" in watch.sent[0].body


def test_an_alarm_is_over_only_on_evidence_even_if_all_else_has_forgotten_it(watch):
    watch.run(2, "alarm")
    watch.restart()
    assert watch.run(60, ppm={"ch4": None}) + watch.run(60, ppm={"ch4": 3000}) == []
    assert watch.run(2) == ["Methane alarm is over at lab"]


def test_an_alarm_that_loses_its_sensor_is_not_called_over(watch):
    watch.run(2, "alarm")
    gone = {"ppm": {"ch4": None}, "unwatched": ("ch4",)}
    assert watch.run(2, **gone) == ["Methane is no longer watched at lab"]


@pytest.mark.parametrize(
    ("fields", "remedy"),
    [
        (
            {"faults": ("mq2_1:floor",)},
            "unplug the board and run gaswatch calibrate replace --sensor mq2_1",
        ),
        ({"faults": ("board:patchy",)}, "power and their connection"),
        ({"confirm_air": ("mq2_1",)}, "run gaswatch calibrate zero"),
        ({"zero_due": ("mq2_1",)}, "If the reading falls, suspect gas"),
    ],
)
def test_what_needs_a_person_is_told_with_its_remedy(watch, fields, remedy):
    assert len(watch.run(60, **fields)) == 1
    assert remedy in watch.sent[0].body


IN_TEST = {"gas_test": GasTestPayload("ch4", 3000, "measuring", 100)}


def tell(watch, level, test):
    payload = msgspec.json.encode(AlarmPayload(level, 3000, "t", "much", test))
    watch.fleet.hear("lab", "alarm/ch4", payload, False, watch.now)


def test_a_gas_test_is_told_once_and_calmly(watch):
    watch.policy.hear(
        "lab", AlarmEvent("id", "t", "ch4", "alarm", "clear", 3000, "", True), watch.now
    )
    assert watch.run(4, "warning", **IN_TEST) == ["Methane warning in a gas test at lab"]
    assert (watch.sent[0].urgency, "only a test" in watch.sent[0].body) == ("note", True)
    watch.restart()
    tell(watch, "alarm", test=True)
    assert watch.run(2, silent=True) + watch.run(600, "alarm", **IN_TEST) + watch.run(600) == []


@pytest.mark.parametrize("sign", ["its topic", "the state", "silence"])
@pytest.mark.parametrize("returns", [0, 5])
def test_gas_that_stays_after_a_test_is_urgent_at_once(watch, sign, returns):
    for _ in range(returns):  # Then the level that was told stays up.
        watch.run(4, "alarm"), watch.run(4)
    tell(watch, "alarm", test=True)
    watch.run(10, "alarm", **IN_TEST)
    if sign == "its topic":
        tell(watch, "alarm", test=False)
        watch.run(2, "alarm", **IN_TEST)
    else:
        watch.run(10 if sign == "silence" else 2, "alarm", silent=sign == "silence")
    assert [(it.title, it.urgency) for it in watch.sent] == [("Methane alarm at lab", "alarm")]


def test_another_gas_is_real_during_a_gas_test(watch):
    watch.run(2, alarms={"ch4": "critical", "co": "alarm"}, **IN_TEST)
    assert [it.title for it in watch.sent if it.urgency == "alarm"] == [
        "Carbon monoxide alarm at lab"
    ]
    title = watch.fleet.verdicts(watch.now)["lab"].air_text
    assert title == "Carbon monoxide alarm; critical methane alarm in a gas test"


def test_a_slow_source_with_no_co_sensor_is_no_news_and_names_its_gas(watch):
    info = msgspec.json.decode(INFO) | {"interval_s": 60}
    watch.fleet.hear("lab", "info", msgspec.json.encode(info), True, watch.now)
    board = {"ppm": {"lpg": 0, "co": None}, "unwatched": ("co",), "proof": {"co": "overdue"}}
    for _ in range(5):
        assert watch.run(2, **board) + watch.run(58, silent=True) == []
        assert all_watching(watch.fleet.verdicts(watch.now))
    assert watch.run(2, alarms={"lpg": "alarm"}, **board) == ["LPG alarm at lab"]
    assert watch.run(290, silent=True) == ["lab: Not reporting"]


def test_only_a_lasting_fault_is_told_and_several_share_a_message(watch):
    assert watch.run(10, faults=("mq4_2:open",)) + watch.run(600) == []
    faults = ("mq4_2:open", "supply:low")
    assert watch.run(3600, faults=faults) == ["lab: MQ-4 #2 reads zero, and 1 more"]
    assert "Check its wires" in watch.sent[0].body
    assert len(watch.run(60, faults=("board:silent",))) == 1
    assert len(watch.run(60)) == 1


@pytest.mark.parametrize(("on_s", "off_s"), [(4, 4), (10, 60), (40, 40), (120, 400)])
def test_a_flapping_fault_is_told_and_cannot_flood(watch, on_s, off_s):
    titles = []
    for _ in range(7200 // (on_s + off_s)):
        titles += watch.run(on_s, faults=("mq4_2:open",)) + watch.run(off_s)
    assert 1 <= len(titles) <= 3
    assert "over" in watch.run(3700)[-1]


def test_a_level_that_hovers_cannot_flood_and_is_never_left_as_over(watch):
    titles = [it for _ in range(100) for it in watch.run(20) + watch.run(20, "warning")]
    assert len(titles) <= 7
    assert titles[-1] == "Methane warning at lab"
    assert watch.run(400) == ["Methane warning is over at lab"]


def test_a_restart_repeats_nothing_and_still_tells_the_end(watch):
    state = {"ch4": "warning", "faults": ("mq4_2:open",), "proof": {"ch4": "overdue"}}
    assert "lab: Methane gas test due" in watch.run(60, **state)
    watch.restart()
    assert watch.run(600, **state) == []
    watch.restart()
    assert len(watch.run(60)) == 2


def test_an_offline_detector_is_told_and_a_quick_restart_is_not(watch):
    for seconds, titles in ((6, []), (60, ["lab: Offline", "lab: over: Offline"])):
        watch.fleet.hear("lab", "availability", b"offline", False, watch.now)
        assert watch.run(seconds, silent=True) + watch.run(600) == titles


def test_a_lost_broker_is_one_message_and_an_alarm_that_it_hid_is_told_once(watch):
    assert watch.run(600, connected=False) == ["gaswatch: Broker lost"]
    event = AlarmEvent("id", "10:00", "ch4", "alarm", "clear", 3000, "much")
    watch.policy.hear("lab", event, watch.now)
    watch.restart()
    assert watch.run(60) == ["Methane alarm earlier at lab", "gaswatch: over: Broker lost"]
    watch.policy.hear("lab", event, watch.now)
    assert watch.run(60) == []


@pytest.mark.parametrize(
    ("fields", "watching"),
    [
        ({"faults": ("mq4_2:open",), "status": "degraded"}, True),
        ({"faults": ("mq7:lost",), "status": "degraded"}, False),
        ({"faults": ("co:masked",), "status": "degraded"}, False),
        ({"faults": ("board:patchy",), "status": "degraded"}, False),
        ({"status": "fault"}, False),
        ({"silent": True}, False),
    ],
)
def test_the_heartbeat_needs_every_gas_to_be_watched(watch, fields, watching):
    watch.run(20, **fields)
    assert all_watching(watch.fleet.verdicts(watch.now)) == watching


@given(st.lists(st.tuples(st.sampled_from(LEVELS), st.sampled_from([2, 40, 320]), st.booleans())))
def test_people_never_know_of_less_than_there_is(course):
    watch = Watch()
    for level, seconds, restarts in course:
        if restarts:
            watch.restart()
        watch.run(seconds, level)
        told = watch.told.detectors["lab"].alarms.get("ch4")
        assert LEVELS.index(told.level if told else "clear") >= LEVELS.index(level)
    if course and course[-1][0] in ("alarm", "critical"):
        watch.run(3600, course[-1][0])
        assert "alarm" in [news.urgency for news in watch.sent]
