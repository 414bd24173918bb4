"""A model that knows a third gas, which moves both types of sensor."""

import pytest

from gaswatch.core.alarms.settings import Settings, ThresholdSettings
from gaswatch.core.frames import STANDARD_CHANNELS
from gaswatch.formats.model_file import load_model
from gaswatch.formats.reason_text import reason_text
from tests.support.processes import gaswatch
from tests.support.rig import CURVES, HOUR, MINUTE, Rig

LEVELS = {"ch4": (300, 1000, 3000, 9000), "co": (40, 120, 400, 1200), "h2": (100, 300, 900, 2700)}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The third gas looks just like methane with CO."""
    folder = tmp_path_factory.mktemp("third-gas")
    names = ",".join(f"{channel.name}_v" for channel in STANDARD_CHANNELS)
    lines = [f"time_s,group,trial,{names},ch4_ppm,co_ppm,h2_ppm"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(CURVES["mq4"][1], "h2", 4)
        patch.setitem(CURVES["mq7"][1], "h2", 8)
        for board in range(4):
            rig = Rig(board)
            for gas, ppms in LEVELS.items():
                for ppm in ppms:
                    for time_s, air in ((0, {}), (300, {gas: ppm})):
                        rig.step(300, air)
                        volts = ",".join(f"{5 * value:.4f}" for value in rig.frames[-1].values)
                        truth = ",".join(str(air.get(name, 0)) for name in LEVELS)
                        lines.append(f"{time_s},{board},{gas}-{ppm},{volts},{truth}")
        (folder / "data.csv").write_text("\n".join(lines) + "\n")
        words = folder / "data.csv", "--tuning", "none", "--output", folder / "model.npz"
        gaswatch("train", *words, check=True)
        yield load_model(folder / "model.npz")


def test_its_name_does_not_hide_methane_or_co(model):
    rig = Rig(9, model=model).settle(HOUR)
    state = rig.run(5 * MINUTE, ch4=3000, co=400)[-1]
    assert (state.gas, state.alarms) == ("h2", {"ch4": "alarm", "co": "alarm"})
    assert state.ppm["ch4"] is None
    assert "could hide carbon monoxide" in reason_text(rig.alarms[-1])


def test_it_alarms_at_thresholds_of_its_own(model):
    settings = Settings(others={"h2": ThresholdSettings(50, 100, 2000)})
    rig = Rig(9, model=model, settings=settings).settle(HOUR)
    assert rig.run(3 * MINUTE, h2=200)[-1].alarms["h2"] == "alarm"
