import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from gaswatch.fleet.fleet import MOST_DETECTORS, Fleet
from gaswatch.fleet.remote_detector import MOST_EVENTS, STALE_S
from tests.support.dashboard import INFO, alarm, fault_event, state

UNKNOWN = {"ch4": None, "co": None}


def fleet_that_heard(*messages, local=()):
    fleet = Fleet(local, 0)
    for subtopic, payload in messages:
        fleet.hear("lab", subtopic, payload, False, 0)
    return fleet


def answers(fleet, now=1):
    verdict = fleet.verdicts(now)["lab"]
    return verdict.air_text, verdict.health_text


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (state(), ("No gas detected", "Working")),
        (state(300), ("Methane detected", "Working")),
        (state(2500, "alarm"), ("Methane alarm", "Working")),
        (
            state(alarms={"ch4": "alarm", "co": "alarm"}),
            ("Methane and carbon monoxide alarm", "Working"),
        ),
        (state(gas="unknown", ppm=UNKNOWN), ("Unknown gas detected", "Working")),
        (state(status="degraded"), ("No gas detected", "Needs attention")),
        (
            state(status="degraded", ppm={"ch4": 0, "co": None}),
            ("Carbon monoxide not known", "Needs attention"),
        ),
        (state(status="warming", warm_up_left_s=61), ("Air not known", "Warming up, 2 min left")),
        (state(status="fault", gas="unknown", ppm=UNKNOWN), ("Air not known", "Not working")),
        (state(status="fault", level="alarm", ppm=UNKNOWN), ("Methane alarm", "Not working")),
        (state(ppm={"ch4": 0, "co": None}, unwatched=["co"]), ("No methane detected", "Working")),
        (state(ppm=UNKNOWN, unwatched=["co"]), ("Air not known", "Working")),
        (state(ppm={}), ("Air not known", "Working")),
    ],
    ids=lambda value: "/".join(value) if isinstance(value, tuple) else "",
)
def test_a_state_is_judged(payload, expected):
    assert answers(fleet_that_heard(("state", payload))) == expected


def test_a_detector_that_falls_silent_loses_its_figures():
    fleet = fleet_that_heard(("state", state()))
    assert fleet.verdicts(STALE_S)["lab"].figures
    assert answers(fleet, STALE_S + 1) == ("Air not known", "Not reporting")
    detail = fleet.detail("lab", STALE_S + 1)
    assert (detail.state, detail.figures) == (None, ())


def test_a_slow_source_may_be_silent_for_longer():
    info = json.dumps(json.loads(INFO) | {"interval_s": 60}).encode()
    fleet = fleet_that_heard(("info", info), ("state", state()))
    assert [answers(fleet, now)[1] for now in (200, 300)] == ["Working", "Not reporting"]


def test_an_alarm_outlives_its_detector():
    fleet = fleet_that_heard(("state", state(2500, "alarm")), ("availability", b"offline"))
    assert answers(fleet) == ("Methane alarm when last heard", "Offline")


def test_coming_back_online_does_not_revive_the_old_state():
    messages = ("state", state()), ("availability", b"offline"), ("availability", b"online")
    assert answers(fleet_that_heard(*messages)) == ("Air not known", "Waiting for data")


def test_what_the_broker_retained_never_vouches_for_the_air():
    fleet = Fleet((), 0)
    for message in ("availability", b"online"), ("alarm/ch4", alarm("clear")), ("state", state()):
        fleet.hear("lab", *message, True, 0)
    assert answers(fleet) == ("Air not known", "Waiting for data")


def test_a_late_clear_does_not_hide_a_live_alarm():
    fleet = fleet_that_heard(("state", state(2500, "alarm")), ("alarm/ch4", alarm("clear")))
    assert answers(fleet)[0] == "Methane alarm"


def test_every_alarm_is_named_whatever_its_gas():
    levels = {"ch4": "clear", "co": "alarm", "ethanol": "critical"}
    fleet = fleet_that_heard(("alarm/co", alarm("alarm", "limit (EN 50291)")))
    fleet.hear("lab", "state", state(alarms=levels), False, 0)
    verdict = fleet.verdicts(1)["lab"]
    assert verdict.air_text == "Critical ethanol alarm and carbon monoxide alarm"
    assert [(it.gas, it.level, it.live, it.reason) for it in verdict.alarms] == [
        ("ethanol", "critical", True, None),
        ("co", "alarm", True, "limit (EN 50291)"),
    ]
    assert answers(fleet_that_heard(("alarm/ethanol", alarm("warning"))))[0] == (
        "Ethanol warning when last heard"
    )


def test_the_worst_level_leads_even_if_its_detector_has_died():
    def rank(*messages):
        return fleet_that_heard(*messages).verdicts(1)["lab"].rank

    levels, death = ("critical", "alarm", "warning"), ("availability", b"offline")
    ranks = [rank(("state", state(5000, it)), *end) for it in levels for end in ((), (death,))]
    ranks.append(rank(("state", state(status="fault"))))
    assert ranks == sorted(set(ranks))


def level_after(*messages, start=None):
    start = start or ("state", state(5000, "critical"))
    alarms = fleet_that_heard(start, *messages).verdicts(1)["lab"].alarms
    return alarms[0].level if alarms else "clear"


def test_a_level_falls_only_on_evidence():
    restart = ("availability", b"offline"), ("availability", b"online")
    blind = "state", state(status="warming", ppm=UNKNOWN)
    assert level_after(*restart, blind) == "critical"
    assert level_after(*restart, ("state", state(4400))) == "critical"
    assert level_after(*restart, ("state", state(4390, "alarm"))) == "alarm"
    assert level_after(*restart, ("alarm/ch4", alarm("warning")), blind) == "critical"
    assert level_after(*restart, blind, ("state", state())) == "clear"
    assert level_after(*restart, ("alarm/ch4", alarm("clear"))) == "clear"
    assert level_after(blind, ("alarm/ch4", alarm("clear")), blind) == "clear"
    old_clear = "alarm/ch4", alarm("clear", ago_s=600)
    assert level_after(("state", state(5000, "critical")), blind, start=old_clear) == "critical"


def test_a_lost_dose_does_not_end_a_co_alarm():
    start = "state", state(ppm={"co": 400}, alarms={"co": "alarm"})
    for ppm, level in (400, "alarm"), (35, "alarm"), (34, "warning"):
        later = state(ppm={"co": ppm}, alarms={"co": "warning"})
        assert level_after(("state", later), start=start) == level


def test_a_level_goes_with_its_last_sensor_but_not_with_a_silent_board():
    gone = {"ppm": UNKNOWN, "unwatched": ["ch4"]}
    assert level_after(("state", state(**gone))) == "clear"
    assert level_after(("state", state(ppm={"lpg": 0}, alarms={"lpg": "clear"}))) == "clear"
    assert level_after(("state", state(status="fault", sensors={}, **gone))) == "critical"


@pytest.mark.parametrize(
    ("status", "fault", "trouble"),
    [
        ("degraded", "mq7:lost", "No MQ-7 sensor can be trusted"),
        ("warming", "board:patchy", "The sensors keep dropping out"),
        ("fault", "board:silent", "Not working"),
        ("degraded", "history:unwritable", ""),
    ],
)
def test_only_a_fault_that_can_hide_a_gas_is_a_trouble(status, fault, trouble):
    payload = state(status=status, faults=[fault], ppm={"ch4": 0, "co": None})
    assert fleet_that_heard(("state", payload)).verdicts(1)["lab"].trouble == trouble


def test_a_verdict_has_faults_proof_and_tests():
    payload = state(faults=["mq7:lost"], proof={"ch4": "overdue"}, testing=True)
    verdict = fleet_that_heard(("state", payload)).verdicts(1)["lab"]
    assert [fault.code for fault in verdict.faults] == ["mq7:lost"]
    assert "MQ-7" in verdict.faults[0].name
    assert (verdict.proof, verdict.buzzer) == ({"ch4": "overdue"}, "Testing the buzzer")


def test_what_a_restarted_broker_brings_back_counts_only_if_it_is_newer():
    fleet = fleet_that_heard(("state", state(2500, "alarm")), ("availability", b"offline"))
    fleet.hear("lab", "alarm/ch4", alarm("clear", ago_s=600), True, 0)
    assert answers(fleet)[0] == "Methane alarm when last heard"
    fleet.hear("lab", "alarm/ch4", alarm("clear", ago_s=-600), True, 0)
    assert answers(fleet)[0] == "Air not known"
    fleet = fleet_that_heard(("state", state()))
    fleet.hear("lab", "alarm/ch4", alarm("alarm", ago_s=600), True, 0)
    assert answers(fleet)[0] == "No gas detected"


def test_a_detector_has_room_for_only_so_many_gases():
    fleet = fleet_that_heard(*((f"alarm/gas{number}", alarm("alarm")) for number in range(99)))
    assert len(fleet.verdicts(1)["lab"].alarms) == 8


def test_a_local_detector_that_never_speaks_is_missed():
    assert answers(fleet_that_heard(local=["lab"]), 60) == ("Air not known", "Not reporting")


def test_the_worst_ranks_first():
    payloads = [
        state(5000, "critical"),
        state(2500, "alarm"),
        state(1200, "warning"),
        state(gas="co", ppm={"ch4": 0, "co": 350}),
        state(status="fault"),
        state(status="warming"),
        state(300),
        state(status="degraded"),
        state(),
    ]
    ranks = [fleet_that_heard(("state", it)).verdicts(1)["lab"].rank for it in payloads]
    assert ranks == sorted(set(ranks))


def test_over_range_is_told_from_a_figure():
    payload = state(10_000, "critical", over_range=True, over_range_gases=["ch4"])
    figures = fleet_that_heard(("state", payload)).verdicts(1)["lab"].figures
    assert [figure.over_range for figure in figures] == [True, False]


def test_deleting_its_availability_retires_only_a_detector_that_is_gone():
    assert "lab" not in fleet_that_heard(("availability", b"offline"), ("availability", b""))
    assert "lab" in fleet_that_heard(("state", state()), ("availability", b""))
    assert "lab" in fleet_that_heard(("availability", b""), local=["lab"])


def test_events_are_bounded_and_told_once():
    events = [("event", fault_event(number)) for number in range(200)]
    fleet = fleet_that_heard(*events, *events[-10:])
    ids = [int(told.id) for told in fleet.detail("lab", 0).events]
    assert ids == list(range(200 - MOST_EVENTS, 200))


def test_a_full_fleet_says_so_and_still_takes_an_alarm():
    fleet = Fleet(["lab"], 0)
    for number in range(MOST_DETECTORS + 50):
        fleet.hear(f"d{number}", "availability", b"online", True, 0)
    fleet.hear("late", "state", state(2500, "alarm"), False, 0)
    verdicts = fleet.verdicts(1)
    assert fleet.overflowed
    assert len(verdicts) == MOST_DETECTORS
    assert verdicts["late"].air == "alarm"
    assert "lab" in verdicts


@pytest.mark.parametrize(
    "payload",
    [
        b"\xff",
        b"[]",
        b'{"other":' + b"[" * 4000,
        state(gas="x" * 9000),
        state(status="fine"),
        state(ppm=dict.fromkeys("abcdefghi", 0)),
        state().replace(b'"ch4":0', b'"ch4":NaN'),
        state().replace(b'"ch4":0', b'"ch4":1e999'),
    ],
    ids=lambda _: "",
)
def test_a_malformed_state_neither_adds_a_detector_nor_clears_an_alarm(payload):
    assert "lab" not in fleet_that_heard(("state", payload))
    fleet = fleet_that_heard(("state", state(2500, "alarm")), ("state", payload))
    assert answers(fleet)[0] == "Methane alarm"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)
SAMPLES = {"state": state(), "info": INFO, "alarm/ch4": alarm("alarm"), "event": fault_event(1)}
FIELDS = [(subtopic, key) for subtopic, sample in SAMPLES.items() for key in json.loads(sample)]


@given(JSON | st.sampled_from([10**400, -(10**400)]))
def test_no_value_in_any_field_breaks_the_fleet(value):
    for subtopic, key in FIELDS:
        payload = json.dumps(json.loads(SAMPLES[subtopic]) | {key: value}).encode()
        fleet = fleet_that_heard(("state", state(status="warming")), (subtopic, payload))
        assert asdict(fleet.detail("lab", 1)).items() >= asdict(fleet.verdicts(1)["lab"]).items()


def test_an_absurd_time_to_warm_up_breaks_nothing():
    for seconds in (10**400, -(10**400)):
        fleet = fleet_that_heard(("state", state(status="warming", warm_up_left_s=seconds)))
        assert answers(fleet)[1].startswith("Warming up")
