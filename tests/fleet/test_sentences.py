"""Every sentence about a detector, over each level, reading, source and connection."""

import json
import re
from itertools import cycle, product
from typing import get_args

import msgspec
import pytest

from gaswatch.core.events import LEVELS, Basis, Proof
from gaswatch.core.faults import MEANINGS, SourceKind
from gaswatch.doctor.status import Condition, ExitCode
from gaswatch.fleet import wording
from gaswatch.fleet.fleet import Fleet
from gaswatch.formats.payloads import ActionEvent, InfoPayload, StatePayload
from gaswatch.notify.policy import Policy
from gaswatch.store.notifier_file import Notified
from tests.support.dashboard import INFO, alarm, state

JARGON = r"\b(gate|response|spans?|daemon|broker|MQTT|CO|ch4|mq\d|None)\b|[{}]|1,000,000"
PURE = 1_000_000
CONNECTIONS = ("live", "waiting", "silent", "offline", "lost")


def reading(kind, gas, level):
    """The fields that the daemon sends."""
    ppm = {"zero": 0, "fallen": 20, "high": 5000, "over": 10_000}.get(kind)
    fields = {
        "ppm": {"ch4": 0, "co": 0, gas: ppm},
        "ppm_range": {gas: (ppm or 0, PURE)},
        "gas": gas if ppm else "unknown" if kind == "unnamed" else "none",
        "alarms": {"ch4": "clear", "co": "clear", gas: level},
        "alarm_basis": {gas: "held"} if level != "clear" and (ppm or 0) < 5000 else {},
        "co_exposure": 0.5,
    }
    return fields | {
        "over": {"over_range_gases": [gas]},
        "warming": {"status": "warming", "warm_up_left_s": 60},
        "cut": {"status": "degraded", "faults": ["mq7:lost"]},
        "unplugged": {"status": "fault", "faults": ["board:silent"], "sensors": {}},
    }.get(kind, {})


def info(**changes):
    return json.dumps(json.loads(INFO) | changes).encode()


def fleet_of(payload, connection="live", place="page", **facts):
    """With the time at which to look at it."""
    fleet = Fleet((), 0, place)
    fleet.hear("lab", "info", info(**facts), True, 0)
    for gas, level in json.loads(payload)["alarms"].items():
        fleet.hear("lab", f"alarm/{gas}", alarm(level), True, 0)
    if connection != "waiting":
        fleet.hear("lab", "state", payload, False, 0)
    if connection == "offline":
        fleet.hear("lab", "availability", b"offline", False, 0)
    return fleet, 60 if connection in ("silent", "lost") else 1


def page(fleet, now):
    it = fleet.detail("lab", now)
    words = [it.air_text, it.air_note, it.health_text, *it.health_notes]
    words += [text for a in it.alarms for text in (a.title, a.advice, a.reason or "", a.basis)]
    words += [text for gas in it.gases for text in (gas.label, gas.range_text, *gas.notes)]
    return " ".join([*words, *(figure.text for figure in it.figures)])


def phone(fleet, now, connected=True):
    """The first message, and a repeat."""
    policy = Policy(Notified(), 1)
    sent = [it for at in (10, 20) for it in policy.look(fleet.verdicts(now), {}, connected, at)]
    return " ".join(f"{it.title} {it.body}" for it in sent)


def terminal(payload, **facts):
    parts = msgspec.json.decode(payload, type=StatePayload)
    described = msgspec.json.decode(info(**facts), type=InfoPayload)
    return " ".join(Condition("lab", "", ExitCode.OK, [], parts, described).lines())


@pytest.mark.parametrize(
    "kind", ["zero", "fallen", "high", "over", "unnamed", "warming", "cut", "unplugged"]
)
def test_each_sentence_has_its_fact(kind):
    cases = product(("ch4", "co"), LEVELS, get_args(SourceKind), CONNECTIONS)
    for case, proof in zip(cases, cycle(get_args(Proof))):
        gas, level, source, connection = case
        fields = reading(kind, gas, level)
        payload, ppm = state(**fields, proof={"ch4": proof, "co": proof}), fields["ppm"]
        fleet, now = fleet_of(payload, connection, source=source)
        live, raised, known = connection == "live", level != "clear", ppm[gas] is not None
        on_page = page(fleet, now)
        for words in [on_page, terminal(payload, source=source)][: 1 + live]:
            claims = {
                "has fallen": live and raised and kind in ("zero", "fallen"),
                "may be as high as before": live and raised and not known,
                "left over": live and ppm["co"] == 0,
                "No gas detected": live and not raised and kind == "zero",
                "when last heard": raised and not live,
                "parts per million": live,
                "not calibrated": live and proof in ("none", "zeroed"),
            }
            assert {it: it in words for it in claims} == claims, (case, words)
            assert not re.search(JARGON, words), (case, words)
        assert ("cable" in on_page) == (live and kind == "unplugged" and source == "serial"), case
        told = phone(fleet, now, connection != "lost")
        assert not re.search(JARGON, told), (case, told)
        assert bool(told) == (raised or (live and proof == "overdue")), case
        assert ("not reporting now" in told) == (raised and connection in ("silent", "offline"))
        assert ("connection to the detector is lost" in told) == (raised and connection == "lost")
        assert "has fallen" not in told or (live and known), (case, told)


@pytest.mark.parametrize(("basis", "proof"), list(product(get_args(Basis), get_args(Proof))))
def test_a_level_above_its_figure_is_explained(basis, proof):
    payload = state(300, "warning", alarm_basis={"ch4": basis}, proof={"ch4": proof})
    (said,) = (it.basis for it in fleet_of(payload)[0].verdicts(1)["lab"].alarms)
    assert said.endswith(".")
    assert ("smoke or a cleaning product" in said) == (basis == "untested")
    assert ("cannot measure how far" in said) == (basis == "adc_limit")
    assert ("not calibrated" in said) == (basis == "untested" and proof in ("none", "zeroed"))


@pytest.mark.parametrize(
    ("ppm", "ends", "proof", "text", "range_text"),
    [
        (223, (0, PURE), "none", "roughly 200 ppm, not calibrated", "Not calibrated"),
        (223, (0, 2240), "zeroed", "roughly 200 ppm, not calibrated", "Not calibrated"),
        (223, (90, 2230), "zeroed", "about 223 ppm", "Probably 90 to 2,230 ppm"),
        (223, (0, PURE), "overdue", "roughly 200 ppm, gas test overdue", "Gas test overdue"),
        (223, (0, PURE), "tested", "roughly 200 ppm, there may be more", "There may be more"),
        (0, (0, PURE), "none", "0 ppm, not calibrated", "Not calibrated"),
        (0, (0, 30), "tested", "0 ppm", "Up to 30 ppm could go unseen"),
    ],
)
def test_a_range_is_shown_only_if_it_has_a_top(ppm, ends, proof, text, range_text):
    fleet, now = fleet_of(state(ppm, ppm_range={"ch4": ends}, proof={"ch4": proof}))
    detail = fleet.detail("lab", now)
    assert (detail.figures[0].text, detail.gases[0].range_text) == (text, range_text)
    assert PURE not in detail.trail.points[0]


@pytest.mark.parametrize("connection", CONNECTIONS)
@pytest.mark.parametrize("board_has_spoken", [True, False])
def test_a_gas_without_a_sensor_is_named_once(connection, board_has_spoken):
    fields = {"ppm": {"ch4": 0, "co": None}, "unwatched": ["co"]}
    if not board_has_spoken:
        fields = reading("unplugged", "co", "clear")
    payload = state(**fields, proof={"ch4": "none", "co": "none"})
    for words in (
        page(*fleet_of(payload, connection, unwatched=["co"])),
        terminal(payload, unwatched=["co"]),
    ):
        assert "Does not watch carbon monoxide" in words
        assert words.lower().count("carbon monoxide") == 1


@pytest.mark.parametrize(("ppm", "tone"), [(35, "gas"), (36, "warning"), (350, "warning")])
def test_much_co_is_not_calm_while_its_warning_is_awaited(ppm, tone):
    verdict = fleet_of(state(gas="co", ppm={"ch4": 0, "co": ppm}))[0].verdicts(1)["lab"]
    assert (verdict.air_tone, verdict.alarms) == (tone, ())
    told = "Air the room" in verdict.air_note, "once it has lasted 1 min" in verdict.air_note
    assert told == (tone == "warning",) * 2


def test_an_alarm_does_not_take_the_excuse_of_the_warning_before_it():
    fleet, now = fleet_of(state(300, "warning", alarm_basis={"ch4": "untested"}))
    assert "smoke" in phone(fleet, now)
    fleet.hear("lab", "alarm/ch4", alarm("alarm"), False, 0)
    assert ("smoke" in phone(fleet, now), "reached 2,000" in phone(fleet, now)) == (False, True)


def test_doubtful_first_air_asks_for_a_zero():
    payload = state(ppm={"ch4": None, "co": 0}, confirm_air=["mq2_1"], proof={"ch4": "none"})
    on_page = page(*fleet_of(payload))
    assert re.search("until someone confirms.*MQ-2 #1 read unusually high.*then Clean air", on_page)
    assert terminal(payload).endswith("run gaswatch calibrate zero.")
    assert "unusually high" not in page(*fleet_of(state()))


def test_a_basis_that_the_reason_has_given_is_not_said_twice():
    fleet, now = fleet_of(state(300, "warning", alarm_basis={"ch4": "untested"}))
    told = json.loads(alarm("warning", "it may be smoke")) | {"basis": "untested"}
    fleet.hear("lab", "alarm/ch4", json.dumps(told).encode(), False, 0)
    first = Policy(Notified(), 1).look(fleet.verdicts(now), {}, True, 10)
    assert [it.body.count("smoke") for it in first] == [1]


def test_a_page_says_that_clean_air_is_settling_or_has_risen():
    proof = {"ch4": "zeroed", "co": "zeroed"}
    settling = page(*fleet_of(state(settling=["mq2_1"], proof=proof)))
    risen = page(*fleet_of(state(zero_due=["mq2_1"], proof=proof)))
    assert ("Still settling" in settling, "Still settling" in risen) == (True, False)
    assert re.search("MQ-2 #1 took for clean air has risen.*suspect gas.*zero --force", risen)
    assert not re.search(JARGON, settling + risen)


def test_the_last_reading_is_not_the_last_message():
    fleet, _ = fleet_of(state())
    assert "last reading" not in page(fleet, 1)
    fleet.hear("lab", "state", state(**reading("unplugged", "co", "clear")), False, 600)
    assert "Its last reading came 10 min ago" in page(fleet, 600)
    assert "Its last reading came 11 min ago" in page(fleet, 660)


@pytest.mark.parametrize("kind", MEANINGS)
def test_a_remedy_names_the_button_on_the_page_and_the_command_elsewhere(kind):
    for source in get_args(SourceKind):
        on_page = wording.fault_text(f"mq2_1:{kind}", "page", source)
        elsewhere = wording.fault_text(f"mq2_1:{kind}", "terminal", source)
        assert not re.search(JARGON, on_page + elsewhere)
        assert not re.search("calibrate (replace|zero(?! --force))|gas-test", on_page)
        assert "choose Calibrate" not in elsewhere
        assert ("Wi-Fi" in on_page) == (source == "mqtt" and kind in ("silent", "patchy"))


@pytest.mark.parametrize("source", ["button", "mqtt", "local"])
def test_only_a_buzzer_that_is_there_is_tested(source):
    for buzzer in True, False:
        said = wording.event_text(ActionEvent("", "", "test", source, True, buzzer=buzzer)).text
        assert ("Buzzer tested" in said, re.search(JARGON, said)) == (buzzer, None)
        assert fleet_of(state(), buzzer=buzzer)[0].verdicts(1)["lab"].has_buzzer == buzzer
        assert ("Buzzer" in terminal(state(testing=True), buzzer=buzzer)) == buzzer
