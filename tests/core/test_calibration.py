import math
from contextlib import suppress
from statistics import median

import pytest
from msgspec.structs import replace

from gaswatch.cli import main
from gaswatch.core.calibration.measure import measure_zero
from gaswatch.core.calibration.recorded import RecordedCalibration
from gaswatch.core.calibration.span import measure_span
from gaswatch.core.calibration_change import Calibration
from gaswatch.core.conditioning.clean_air import WEATHER
from gaswatch.core.detector import Detector
from gaswatch.core.memory import Memory
from gaswatch.core.playback import Row
from gaswatch.errors import NeedsConfirmationError, UserError
from gaswatch.formats.model_file import load_model, shipped_model
from gaswatch.recordings.reader import open_recording
from tests.support.bench import MINUTE, Bench
from tests.support.rig import Rig

CLEAN = {"ch4": 0.0, "co": 0.0}


def zero(bench, **options):
    return measure_zero(bench.detector, bench.frames, **options)


def span(bench, gas, ppm):
    return measure_span(bench.detector, bench.frames, gas, ppm, force=True)


def reads(bench, **exposure):
    (gas,) = exposure
    return median(state.ppm[gas] for state in bench.run(6 * MINUTE, **exposure)[-10:])


def labelled(bench, minutes, trial=None, **ppm):
    count = len(bench.run(minutes * MINUTE, **ppm))
    return [Row(frame, CLEAN | ppm, trial) for frame in bench.frames[-count:]]


def recorded(bench, rows, memory=None):
    return RecordedCalibration(bench.board.layout, rows, bench.model, memory or Memory(), warm=True)


def test_zero_takes_each_sensor_as_it_is():
    bench = Bench()
    baselines = zero(bench).baselines
    for sensor in bench.detector.evidence.sensors:
        assert baselines[sensor.key].ambient == pytest.approx(sensor.log_g, abs=0.03)


def test_zero_refuses_gas_unless_someone_on_the_spot_insists():
    bench = Bench()
    bench.run(10 * MINUTE, ch4=300)
    for options in ({}, {"force": True, "remote": True}):
        with pytest.raises(UserError, match="gas is detected"):
            zero(bench, **options)
    bench.detector.adopt(zero(bench, force=True))
    assert bench.run(MINUTE, ch4=300)[-1].gas == "none"


def test_zero_refuses_air_that_has_only_just_cleared():
    bench = Bench()
    bench.run(5 * MINUTE, ch4=300)
    assert bench.run(3 * MINUTE)[-1].gas == "none"
    with pytest.raises(UserError, match="unsettled"):
        zero(bench)


def test_nothing_is_measured_on_cold_sensors():
    bench = Bench(warm=False)
    bench.run(10 * MINUTE)
    with pytest.raises(UserError, match="Try again in 20 min"):
        zero(bench)
    with pytest.raises(UserError, match="warming up"):
        span(bench, "ch4", 1000)


def test_a_few_frames_are_not_enough():
    bench = Bench(heater="cycled")
    with pytest.raises(UserError, match="150 s are needed"):
        measure_zero(bench.detector, bench.frames[-40:])
    bench.run(5 * MINUTE, ch4=1000)
    with pytest.raises(UserError, match="only 4 s"):
        measure_span(bench.detector, bench.frames[-3:], "ch4", 1000)


@pytest.mark.parametrize("failure", ["open", "shorted", "noisy"])
def test_a_broken_sensor_is_left_out_and_stops_no_calibration(failure):
    bench = Bench()
    bench.board.fail("mq4_2", failure)
    bench.run(10 * MINUTE)
    assert zero(bench).baselines.keys() == {"mq4_1", "mq4_3", "mq7_1", "mq7_2", "mq7_3"}
    bench.run(6 * MINUTE, ch4=1000)
    assert span(bench, "ch4", 1000).span.responses.keys() == {"mq4_1", "mq4_3"}


def test_remote_zeros_cannot_walk_up_a_creeping_leak():
    bench = Bench()
    before = bench.detector.memory().baselines["mq4_1"].ambient
    for ppm in range(4, 60, 4):
        bench.run(8 * MINUTE, ch4=ppm)
        try:
            bench.detector.adopt(zero(bench, remote=True))
        except UserError:
            break
    assert 0.1 < bench.detector.memory().baselines["mq4_1"].ambient - before < WEATHER + 0.02


@pytest.mark.parametrize("name", ["bench-clean-air.csv", "wine-clean-air.csv", "room-empty.csv"])
def test_real_clean_air_is_settled_enough(recordings, name):
    with open_recording(recordings / name) as recording:
        layout, model = recording.layout, shipped_model("constant")
        calibration = RecordedCalibration(layout, recording, model, Memory(), warm=True).zero()
    assert len(calibration.baselines) == len(layout.channels)


def test_a_span_corrects_another_makers_parts_and_can_be_undone():
    bench = Bench(maker="winsen")
    before = reads(bench, ch4=1000)
    assert before > 3000
    bench.detector.adopt(span(bench, "ch4", 1000))
    assert reads(bench, ch4=1000) == pytest.approx(1000, rel=0.05)
    assert bench.state.calibration == "span"
    bench.detector.adopt(Calibration("undo"))
    assert reads(bench, ch4=1000) == pytest.approx(before, rel=0.1)
    assert bench.state.calibration == "datasheet"
    with pytest.raises(UserError, match="no span"):
        bench.detector.adopt(Calibration("undo"))


def test_a_second_level_corrects_the_slope():
    bench = Bench(maker="winsen").span(ch4=300)
    one_level = reads(bench, ch4=6000)
    bench.span(ch4=3000)
    assert abs(math.log(reads(bench, ch4=6000) / 6000)) < abs(math.log(one_level / 6000)) / 2


@pytest.mark.parametrize("heater", ["constant", "cycled"])
def test_a_co_span_corrects_only_the_mq7s(heater):
    bench = Bench(heater=heater)
    bench.run(8 * MINUTE, co=100)
    calibration = span(bench, "co", 100)
    assert {key[:3] for key in calibration.span.responses} == {"mq7"}
    bench.detector.adopt(calibration)
    assert reads(bench, co=100) == pytest.approx(100, rel=0.07)


@pytest.mark.parametrize(
    ("air", "gas", "ppm", "message"),
    [
        ({}, "ch4", 1000, "implausible"),
        ({"ch4": 5000}, "ch4", 50, "implausible"),
        ({"ch4": 1000}, "ch4", 100, "implausible"),
        ({"ch4": 5000}, "co", 20, "see ch4, not co"),
        ({"co": 300}, "ch4", 300, "see co, not ch4"),
        ({"ch4": 5}, "ch4", 5, "cannot be measured"),
        ({}, "ch4", math.nan, "cannot be measured"),
        ({}, "h2", 100, "knows no gas"),
    ],
)
def test_a_span_that_cannot_be_believed_is_refused(air, gas, ppm, message):
    bench = Bench()
    bench.run(6 * MINUTE, **air)
    with pytest.raises(UserError, match=message):
        span(bench, gas, ppm)


def test_a_method_that_reads_volts_takes_no_span(tmp_path):
    data, model = str(tmp_path / "boards.csv"), tmp_path / "model.npz"
    main(["simulate", "--scenario", "training", "--boards", "2", "--output", data])
    main(["train", data, "--method", "pca-logistic", "--tuning", "none", "--output", str(model)])
    bench = Bench()
    bench.model = load_model(model)
    bench.restart()
    bench.run(6 * MINUTE, ch4=1000)
    with pytest.raises(UserError, match="would not change its ppm"):
        span(bench, "ch4", 1000)


def test_a_span_waits_for_the_sensors_to_settle():
    bench = Bench(lag_s=25)
    bench.run(50, ch4=1000)
    with pytest.raises(UserError, match="unsettled"):
        span(bench, "ch4", 1000)


@pytest.mark.parametrize("true_ppm", [700, 1200])
def test_a_second_level_must_fit_the_first(true_ppm):
    bench = Bench().span(ch4=1000)
    bench.run(6 * MINUTE, ch4=true_ppm)
    with pytest.raises(UserError, match="does not fit the earlier"):
        span(bench, "ch4", 4000)


@pytest.mark.parametrize("trial", ["a", None])
def test_a_recorded_span_uses_its_own_rows_and_its_own_clean_air(trial):
    bench = Bench()
    stored = bench.detector.memory().baselines
    stale = {key: replace(old, ambient=old.ambient - 0.25) for key, old in stored.items()}
    rows = labelled(bench, 3, trial) + labelled(bench, 6, trial, ch4=1000)
    live = span(bench, "ch4", 1000).span.responses
    rows += labelled(bench, 6, trial, ch4=3000) + labelled(bench, 2, trial)
    measured = recorded(bench, rows, Memory(stale)).span("ch4", 1000)
    assert measured.span.responses == pytest.approx(live, abs=0.03)


def test_a_recording_of_gas_alone_needs_the_stored_baseline():
    bench = Bench()
    stored = bench.detector.memory()
    bench.run(6 * MINUTE, ch4=1000)
    rows = [Row(frame) for frame in bench.frames[-60:]]
    measured = recorded(bench, rows, stored).span("ch4", 1000)
    assert measured.span.responses == pytest.approx(span(bench, "ch4", 1000).span.responses, 0.02)
    with pytest.raises(UserError, match="implausible"):
        recorded(bench, rows).span("ch4", 1000)
    with pytest.raises(UserError, match="gas is detected"):
        recorded(bench, rows, stored).zero()


def test_a_recorded_zero_passes_over_clean_air_that_has_not_settled():
    bench = Bench()
    rows = labelled(bench, 6)
    live = zero(bench)
    rows += labelled(bench, 3, ch4=1000) + labelled(bench, 3)
    for key, baseline in recorded(bench, rows).zero().baselines.items():
        assert baseline.ambient == pytest.approx(live.baselines[key].ambient, abs=0.005)


def test_a_recording_without_the_label_or_of_several_boards_is_refused():
    bench = Bench()
    rows = labelled(bench, 2, "a") + labelled(bench, 4, "a", ch4=1000)
    with pytest.raises(UserError, match="no rows are labelled 2000 ppm ch4"):
        recorded(bench, rows).span("ch4", 2000)
    boards = [replace(row, group=group) for group in "xy" for row in rows]
    with pytest.raises(UserError, match="--group"):
        recorded(bench, boards).span("ch4", 1000)


def test_a_span_that_would_halve_or_double_the_readings_says_so_and_waits_to_be_confirmed():
    bench = Bench()
    bench.run(6 * MINUTE, ch4=3000)
    with pytest.raises(
        NeedsConfirmationError, match=r"read \d,\d00 ppm methane.* gave 300 ppm.*lower"
    ):
        measure_span(bench.detector, bench.frames, "ch4", 300)
    with pytest.raises(NeedsConfirmationError, match=r"gave 9,000 ppm.*higher.*false alarms"):
        measure_span(bench.detector, bench.frames, "ch4", 9000)
    assert measure_span(bench.detector, bench.frames, "ch4", 2200).span.ppm == 2200
    with pytest.raises(UserError, match="to 10,000 ppm"):
        span(bench, "ch4", 1e6)


def test_small_spans_cannot_add_up_unasked_but_a_confirmed_one_is_trusted():
    rig = Rig().settle(3600)
    rig.run(4 * MINUTE, ch4=3000)

    def span_at(ppm, force=False):
        rig.detector.adopt(measure_span(rig.detector, rig.frames, "ch4", ppm, force=force))

    span_at(1900)
    with pytest.raises(NeedsConfirmationError, match="would by themselves read"):
        span_at(1300)
    span_at(1300, force=True)
    span_at(1200)
    assert [it.confirmed for it in rig.detector.memory().spans] == [False, True, False]


def test_undo_takes_the_span_that_it_names_and_takes_it_once():
    bench = Bench().span(ch4=2000)
    bench.detector.wall_time = 1e9
    bench.span(co=100)
    undo = Calibration("undo", gas="co", ppm=100, time=1e9)
    assert bench.state.spans == {"ch4": ((2000, None),), "co": ((100, 1e9),)}
    assert bench.detector.adopt(undo).summary == "the span at 100 ppm CO is undone"
    with pytest.raises(UserError, match="undone already"):
        bench.detector.adopt(undo)
    assert bench.run(2)[-1].proof == {"ch4": "tested", "co": "none"}


def test_a_zero_names_the_sensors_that_it_left_out():
    bench = Bench()
    for number in "123":
        bench.board.fail(f"mq7_{number}", "open")
    bench.run(6 * MINUTE)
    assert "not for mq7_1, mq7_2, mq7_3" in bench.detector.adopt(zero(bench)).summary


def test_replacing_a_sensor_forgets_its_baseline_span_proof_and_fault():
    rig = Rig().settle(3600).span(ch4=2500)
    rig.set("mq4_2", gain=0)
    rig.run(5 * MINUTE, ch4=2500)
    assert rig.run(10 * MINUTE)[-1].faults == ("mq4_2:numb",)
    rig.alarms.clear()
    rig.set("mq4_2", gain=1, shift=1.5, heated_s=0)
    rig.detector.adopt(Calibration("replace", sensor="mq4_2"))
    state = rig.run(40 * MINUTE)[-1]
    assert (state.faults, state.proof["ch4"], rig.alarms) == ((), "none", [])
    assert abs(state.sensors[2].response) < 0.1
    assert rig.detector.memory().spans[0].responses.keys() == {"mq4_1", "mq4_3"}
    with pytest.raises(UserError, match="mq4_1, mq7_1"):
        rig.detector.adopt(Calibration("replace", sensor="mq4_9"))


def test_the_real_dull_mq4_takes_a_span_with_advice_and_then_reads_within_a_half(recordings):
    with open_recording(recordings / "mq4-releases.csv") as recording:
        layout, rows = recording.layout, list(recording)
    detector = Detector(layout, shipped_model("constant"), warm=True)
    errors, change = [], None
    for index, row in enumerate(rows):
        state, truth = detector.feed(row.frame)[-1], row.truth.get("ch4")
        if truth and change:
            errors.append(abs(state.ppm["ch4"] / truth - 1))
        elif truth and truth < 3000:
            frames = [it.frame for it in rows[: index + 1]]
            with suppress(UserError):  # Until the fall is slow enough.
                change = detector.adopt(measure_span(detector, frames, "ch4", truth, force=True))
    assert "heaters" in change.summary
    assert median(errors) < 0.5
