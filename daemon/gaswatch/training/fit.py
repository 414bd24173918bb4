"""From labelled samples to a model, by any of the methods."""

import numpy as np
from msgspec.structs import asdict, replace

from gaswatch.core.inference import TrainedModel
from gaswatch.core.inference.arrays import Array
from gaswatch.core.inference.base import Band, Provenance, gases_in
from gaswatch.core.inference.single_gas import SingleGasModel
from gaswatch.core.inference.transfer import TransferModel
from gaswatch.core.model import NO_GAS, Curve
from gaswatch.errors import UserError
from gaswatch.training.curves import (
    GasCurves,
    best_power_law,
    fit_all_curves,
    gate_floor,
    strongest,
)
from gaswatch.training.direct import fit_direct
from gaswatch.training.gas_classifier import fit_prototypes, fit_svc
from gaswatch.training.options import DEFAULT_METHOD, Options
from gaswatch.training.ppm_regressor import QuantifierFit
from gaswatch.training.samples import Samples
from gaswatch.training.selection import LEAST_STEPS, TooLittleDataError, past_gate, thin
from gaswatch.training.single_gas import fit_calibrations
from gaswatch.training.tuning import Tuner

_SETTLED_ROWS_EACH = 1000
_NAMING_ROWS = 1400
_MOST_GROUP_NAMES = 1000
_SPREADS = (1e-15, 1e15)
# The start of a step still shows the step before it.
_NAMEABLE_AFTER = 0.25


def fit_model(samples: Samples, options: Options) -> TrainedModel:
    """The same samples and options give the same model."""
    samples = samples.without_absent_gases()
    _require_enough(samples)
    tuner = Tuner(options.tuning, np.random.default_rng(options.seed), options.show_progress)
    settled = samples.select(thin(samples, samples.settled, _SETTLED_ROWS_EACH, tuner.random))
    on_scale = settled.in_groups([options.datasheet_groups or "*"])
    nameable = samples.select(samples.progress > _NAMEABLE_AFTER)
    model: TrainedModel
    if samples.layout.raw:  # With no clean air there are no responses, and so no curves.
        facts = _describe(settled, on_scale, {}, {}, options)
        model = fit_direct(nameable, settled.select(on_scale), facts, tuner, options.inputs)
    elif len(samples.gases) == 1:
        model = _fit_one_gas(settled, on_scale, options, tuner)
    else:
        model = _fit_several_gases(nameable, settled, on_scale, options, tuner)
    notes = (*tuner.notes, *samples.left_out_notes(), *samples.load_resistor_notes())
    groups = sorted(set(samples.groups))
    record = replace(
        model.training,
        rows=len(samples),
        searches=(*tuner.searches,),
        notes=notes,
        group_names=tuple(groups) if len(groups) <= _MOST_GROUP_NAMES else (),
    )
    return replace(model, training=record)


def _fit_one_gas(settled: Samples, on_scale: Array, options: Options, tuner: Tuner) -> TrainedModel:
    (gas,) = settled.gases
    if options.method != DEFAULT_METHOD:
        raise UserError(
            f"{options.method} tells gases apart, and the labelled rows hold only {gas}. "
            "Use the default method, or record a second gas too."
        )
    calibrations = fit_calibrations(settled.select(on_scale), tuner)
    fits = calibrations[0].fits
    curves = {gas: {kind: fit.curve for kind, fit in fits.items()}}
    main_type = {gas: max(fits, key=lambda kind: fits[kind].weight)}
    facts = _describe(settled, on_scale, curves, main_type, options)
    return SingleGasModel(**asdict(facts), counts=settled.counts, calibrations=calibrations)


def _fit_several_gases(
    nameable: Samples, settled: Samples, on_scale: Array, options: Options, tuner: Tuner
) -> TrainedModel:
    fits = fit_all_curves(settled.select(on_scale))
    curves = {gas: fit.by_type for gas, fit in fits.items()}
    main_type = {gas: fit.main_type for gas, fit in fits.items()}
    facts = _describe(settled, on_scale, curves, main_type, options)
    if options.method == DEFAULT_METHOD:
        return _fit_transfer(
            nameable, settled, on_scale=on_scale, curves=fits, facts=facts, tuner=tuner
        )
    return fit_direct(nameable, settled.select(on_scale), facts, tuner, options.inputs)


def _require_enough(samples: Samples) -> None:
    names = sorted(set(samples.names) - (set() if samples.layout.raw else {NO_GAS}))
    if not samples.gases:
        raise TooLittleDataError("the labelled rows hold only clean air")
    if samples.layout.raw and len(names) < 2:
        raise UserError(
            f"every labelled row holds {names[0]}, and raw values do not show what clean air is. "
            "Label some clean air with 0, or give the sensors in volts, counts or kΩ."
        )
    if not _SPREADS[0] < np.ptp(samples.volts, axis=0).max() < _SPREADS[1]:
        raise UserError(
            f"the sensors' values must vary by between {_SPREADS[0]:g} and {_SPREADS[1]:g}. "
            "Check the columns, or scale the raw values."
        )
    for name in names:
        rows = samples.names == name
        if (steps := len(np.unique(samples.steps[rows]))) < LEAST_STEPS:
            raise TooLittleDataError(f"{name} is in {steps} {'step' if steps == 1 else 'steps'}")
        if name in samples.gases and not np.ptp(samples.ppm_of(name)[rows]):
            raise TooLittleDataError(f"{name} is at one level only")


def _describe(
    settled: Samples,
    on_scale: Array,
    curves: dict[str, dict[str, Curve]],
    main_type: dict[str, str],
    options: Options,
) -> TrainedModel:
    """Everything about a model that does not depend on its method."""
    laws = {
        gas: best_power_law(settled.select(on_scale & (settled.names == gas)), gas, by_type)
        for gas, by_type in curves.items()
    }
    groups = len(set(settled.groups))
    return TrainedModel(
        sensor_types=settled.types,
        gases=settled.gases,
        heater=settled.layout.heater,
        raw=settled.layout.raw,
        calibration="datasheet" if options.datasheet_groups else "trained",
        gate_floor={kind: gate_floor(settled, kind, curves) for kind in settled.types if curves},
        curves=curves,
        main_type=main_type,
        strongest={name: strongest(settled, name) for name in sorted(set(settled.names)) if curves},
        training=Provenance(options.method, options.seed, settled.files, 0, groups, laws),
    )


def _fit_transfer(
    nameable: Samples,
    settled: Samples,
    *,
    on_scale: Array,
    curves: dict[str, GasCurves],
    facts: TrainedModel,
    tuner: Tuner,
) -> TransferModel:
    floors = np.array(list(facts.gate_floor.values()))
    in_gas = past_gate(nameable, facts)
    each = _NAMING_ROWS // len(set(nameable.names[in_gas]))
    fitted_to = nameable.select(thin(nameable, in_gas, each, tuner.random))
    # Mixtures first: a tie between classes goes to the first, and must not hide a gas.
    names = sorted(set(fitted_to.names), key=lambda name: (-len(gases_in(name)), name))
    classes = np.array([names.index(name) for name in fitted_to.names])
    usual = np.maximum(np.median(fitted_to.voted, axis=0), floors)
    svc = fit_svc(fitted_to, classes, floors, usual, tuner)
    prototypes = fit_prototypes(fitted_to, classes, floors, facts.training.seed)
    quantifiers = {}
    bands: dict[str, dict[str, tuple[Band, Band]]] = {name: {} for name in names}
    for gas in facts.gases:
        rows = settled.ppm_of(gas) > 0
        fit = QuantifierFit(settled.select(rows), on_scale[rows], gas, facts, tuner)
        quantifiers[gas], by_name = fit.run(curves[gas])
        for name, pair in by_name.items():
            bands[name][gas] = pair
    return TransferModel(
        **asdict(facts),
        names=tuple(names),
        usual_response=dict(zip(facts.sensor_types, usual.tolist(), strict=True)),
        svc=svc,
        prototypes=prototypes,
        quantifiers=quantifiers,
        bands=bands,
    )
