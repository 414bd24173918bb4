"""A model in words, as Markdown that also reads well in a terminal."""

from gaswatch.core.inference import TrainedModel

_BASIS = {
    "datasheet": (
        "This model rests on datasheets. It was trained on simulated boards and has seen no real "
        "gas. Its ppm is an estimate until `gaswatch calibrate span` has been run: it follows the "
        "more cautious maker's curve, while `ppm_range` allows for either."
    ),
    "trained": "This model knows only the gases, levels and sensors that it was trained on.",
}
_NO_DATASHEET_CURVE = "No datasheet gives CO on an MQ-7 at a constant 5 V: that curve is assumed."


def model_card(model: TrainedModel, title: str) -> str:
    record = model.training
    basis = [_BASIS[model.calibration], "gaswatch does not replace a certified alarm."]
    if (model.calibration, model.heater) == ("datasheet", "constant"):
        basis.insert(1, _NO_DATASHEET_CURVE)
    values = "raw values" if model.raw else f"{model.heater} heater"
    lines = [
        f"# {title}",
        "",
        *basis,
        "",
        f"- Sensors: {', '.join(model.sensor_types)} ({values})",
        f"- Gases: {', '.join(model.gases)}",
        f"- Method: {record.method}, seed {record.seed}",
        f"- Data: {record.rows:,} labelled rows in {record.groups} "
        f"{'group' if record.groups == 1 else 'groups'}, from {', '.join(record.files)}",
    ]
    if model.gate_floor:
        floors = ", ".join(f"{kind} {floor:.2f}" for kind, floor in model.gate_floor.items())
        lines.append(f"- Least response that counts as gas: {floors}")
    for gas, kind in model.main_type.items():
        curve = model.curves[gas][kind]
        lines.append(
            f"- {gas} on {kind}: response = {curve.slope:.3f} × ln(1 + ppm / {curve.knee_ppm:.3g})"
        )
    lines += [
        f"- {search.label}: C = {search.c:.3g}, γ = {search.gamma:.3g}, "
        f"held-out loss {search.history[-1]:.3g}"
        for search in record.searches
    ]
    lines += [f"- {note}" for note in record.notes]
    return "\n".join(lines) + "\n"
