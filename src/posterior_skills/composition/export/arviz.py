"""ArviZ's file: netCDF-4, which is HDF5 with a dimension scale for each dimension."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.composition.export.plan import ROOT, ExportFile, ExportPlan
from posterior_skills.composition.export.rows import EqualDraws, equal_draws
from posterior_skills.composition.export.variables import ExportedVariable, gathered_variables
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.export_names import RECORD_KEY, SOURCE_CHAIN, TOTAL_LOG_LIKELIHOOD
from posterior_skills.posterior.samples import SamplePosterior

_NAME = f"{ROOT}.nc"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # As it prints again, and within 64 bits.


def plan_arviz(posterior: SamplePosterior, count: int | None, rng: np.random.Generator) -> ExportPlan:
    """The export as equally weighted chains of one length."""
    draws = equal_draws(posterior, count, rng)
    variables = gathered_variables(posterior.names)
    name_of = {
        column: name
        for variable in variables
        for column, name in zip(variable.columns, variable.element_names(), strict=True)
    }
    columns = [name_of[column] for column in range(len(posterior.axes))]
    files = partial(_files, draws, variables)
    return ExportPlan(draws.posterior, columns, _NAME, files, draws.weights, draws.chains, draws.notices)


def _files(draws: EqualDraws, variables: Sequence[ExportedVariable], record: str) -> Iterator[ExportFile]:
    import h5py

    posterior, stream = draws.posterior, io.BytesIO()
    shape = (draws.chains, len(posterior.samples) // draws.chains)
    with h5py.File(stream, "w", track_order=True) as file:
        group = _Group(file, "posterior", shape)
        group.describe(_run_attributes(posterior) | {RECORD_KEY: record})
        for variable in variables:
            attributes = _axis_attributes([posterior.axes[column] for column in variable.columns])
            group.add(variable.name, posterior.samples[:, variable.columns], variable.coordinates, attributes)
        group.finish()
        if statistics := _statistics(draws):
            group = _Group(file, "sample_stats", shape)
            for name, values in statistics.items():
                # netCDF has no booleans, and this is how xarray marks them.
                is_flag = values.dtype == bool
                group.add(
                    name,
                    values.astype(np.int8) if is_flag else values,
                    {},
                    {"dtype": "bool"} if is_flag else {},
                )
            group.finish()
    yield ExportFile(_NAME, "netcdf", [stream.getbuffer()])


class _Group:
    """A netCDF group whose variables all start with the dimensions chain and draw."""

    def __init__(self, file: Any, name: str, shape: tuple[int, int]) -> None:
        self._group, self._shape = file.create_group(name, track_order=True), shape
        self._users: dict[str, list[tuple[Any, int]]] = {}
        self._add_scale("chain", np.arange(shape[0]))
        self._add_scale("draw", np.arange(shape[1]))

    def describe(self, attributes: dict[str, Any]) -> None:
        """Set the group's attributes."""
        self._group.attrs.update(attributes)

    def add(
        self, name: str, values: NDArray[Any], coordinates: dict[str, list[str]], attributes: dict[str, Any]
    ) -> None:
        """Write a variable from its values, (draws, elements)."""
        import h5py

        for dimension, labels in coordinates.items():
            self._add_scale(dimension, _labels(labels))
        dataset = self._dataset(name, values.reshape(*self._shape, *map(len, coordinates.values())))
        scales = np.empty(dataset.ndim, dtype=h5py.vlen_dtype(h5py.ref_dtype))
        for number, dimension in enumerate(["chain", "draw", *coordinates]):
            scales[number] = np.array([self._group[dimension].ref], dtype=h5py.ref_dtype)
            self._users[dimension].append((dataset.ref, number))
        dataset.attrs["DIMENSION_LIST"] = scales
        dataset.attrs.update(attributes)

    def finish(self) -> None:
        """List each scale's variables. h5py's `attach_scale` would rewrite that list for every one."""
        import h5py

        entry = np.dtype([("dataset", h5py.ref_dtype), ("dimension", np.uint32)], align=True)
        for dimension, users in self._users.items():
            self._group[dimension].attrs["REFERENCE_LIST"] = np.array(users, dtype=entry)

    def _add_scale(self, name: str, labels: NDArray[Any]) -> None:
        self._dataset(name, labels).make_scale(name)
        self._users[name] = []

    def _dataset(self, name: str, values: NDArray[Any]) -> Any:
        # Without time stamps, the same draws give the same bytes.
        return self._group.create_dataset(name, data=values, track_order=True, track_times=False)


def _labels(labels: list[str]) -> NDArray[Any]:
    import h5py

    if all(map(_WHOLE_NUMBER.fullmatch, labels)):
        return np.array(list(map(int, labels)), dtype=np.int64)
    return np.array(labels, dtype=h5py.string_dtype())


def _run_attributes(posterior: SamplePosterior) -> dict[str, Any]:
    attributes: dict[str, Any] = {"inference_library": "posterior-skills"}
    if trust := posterior.provenance.trust:
        attributes["trust"] = trust.verdict
        attributes["trust_reasons"] = json.dumps([reason.message for reason in trust.reasons])
    evidence = {"log_evidence": posterior.log_z, "log_evidence_error": posterior.log_z_error}
    return attributes | {name: value for name, value in evidence.items() if value is not None}


def _axis_attributes(axes: Sequence[AxisSpec]) -> dict[str, Any]:
    """What holds for every element of a variable. The record has the rest."""
    first, *others = map(_attributes_of, axes)
    return {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}


def _attributes_of(axis: AxisSpec) -> dict[str, Any]:
    # xarray gives "units" and "bounds" a meaning of its own: it would turn days into time spans.
    stated = {
        "label": axis.label,
        "unit": axis.unit,
        "space": None if axis.space == "linear" else axis.space,
        "limits": None if axis.bounds == UNBOUNDED else [float(end) for end in axis.bounds],
        "period": axis.period,
        "derived": int(axis.derived),
    }
    return {key: value for key, value in stated.items() if value}


def _statistics(draws: EqualDraws) -> dict[str, NDArray[Any]]:
    posterior = draws.posterior
    is_joined = draws.chains == 1 and posterior.chain is not None and posterior.chain.any()
    statistics = {
        "lp": posterior.logpost,
        TOTAL_LOG_LIKELIHOOD: posterior.loglike,
        "diverging": posterior.divergent,
        SOURCE_CHAIN: posterior.chain if is_joined else None,
    }
    return {name: values for name, values in statistics.items() if values is not None}
