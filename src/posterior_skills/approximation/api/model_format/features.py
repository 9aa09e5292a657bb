"""The stored features: how x is presented to the experts."""

from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_format.parts import (
    SCALING,
    NamedArrays,
    attributes,
    count_parts,
    has_part,
    stored,
    stored_scaling,
)
from posterior_skills.approximation.neural.features import Features
from posterior_skills.approximation.neural.gaps import GapPatterns, Imputer, Placeholders
from posterior_skills.approximation.neural.layout import Layout
from posterior_skills.approximation.neural.summaries.groups import ScaledGrid
from posterior_skills.approximation.neural.summaries.histograms import Histogram
from posterior_skills.approximation.neural.summaries.neighbours import SimulationBank
from posterior_skills.approximation.neural.summaries.reduction import Reduction
from posterior_skills.approximation.neural.summaries.selection import Standardisation
from posterior_skills.approximation.neural.summaries.summariser import Summariser

_PLACEHOLDERS = {"values": "values", "replacements": "replacements"}
_GAPS = {
    "columns": "columns",
    "examples": "examples",
    "reach": "reach",
    "patterns": "patterns",
    "count_edges": "count_edges",
}
_IMPUTER = {"directions": "directions", "gains": "gains"}
_LAYOUT = {"index": "index", "exchangeable": "exchangeable", "padding": "padding"}
_GRID = {
    "centre": "centre",
    "spread": "spread",
    "contrasts": "typical_contrasts",
    "amplitudes": "typical_amplitudes",
}
_SUMMARISER = {"components": "components", "linear": "linear"}
_NEIGHBOURS = {"directions": "directions", "points": "points"}
_STANDARDISATION = {"centre": "centre", "spread": "spread"}
_REDUCTION = {"centre": "centre", "directions": "directions", "whitening": "whitening"}

_AT = "posterior.features"
_SUMMARISER_AT, _GRID_AT, _HISTOGRAM_AT = f"{_AT}.summariser", f"{_AT}.grid", f"{_AT}.histogram"


def features_json(features: Features) -> JsonObject:
    """The keys of ``model.json`` that describe them."""
    document: JsonObject = {"repeats": features.repeated_trials}
    if features.summariser is not None:
        document["statistics"] = list(features.summariser.names)
    return document


def features_arrays(features: Features) -> NamedArrays:
    """The arrays of the features, by their keys. A part that is empty is left out."""
    arrays = stored(features.scaling, SCALING, f"{_AT}.scaling") | {f"{_AT}.summary": features.summary_map}
    if features.series_scaling is not None:
        arrays |= stored(features.series_scaling, SCALING, f"{_AT}.series")
    if len(features.placeholders.values):
        arrays |= stored(features.placeholders, _PLACEHOLDERS, f"{_AT}.placeholders")
    if len(features.gaps.columns):
        arrays |= stored(features.gaps, _GAPS, f"{_AT}.gaps")
    if features.imputer is not None:
        arrays |= stored(features.imputer, _IMPUTER, f"{_AT}.imputer")
    if features.summariser is not None:
        arrays |= _summariser_arrays(features.summariser)
    if features.histogram is not None:
        arrays[f"{_HISTOGRAM_AT}.channels"] = features.histogram.channels
        arrays |= {
            f"{_HISTOGRAM_AT}.edges.{level}": edges for level, edges in enumerate(features.histogram.edges)
        }
    return arrays


def _summariser_arrays(summariser: Summariser) -> NamedArrays:
    grid = summariser.grid
    return (
        stored(summariser, _SUMMARISER, _SUMMARISER_AT)
        | stored(summariser.neighbours, _NEIGHBOURS, f"{_SUMMARISER_AT}.neighbours")
        | stored(summariser.standardisation, _STANDARDISATION, f"{_SUMMARISER_AT}.standardisation")
        | stored(summariser.reduction, _REDUCTION, f"{_SUMMARISER_AT}.reduction")
        | stored(grid, _GRID, _GRID_AT)
        | stored(grid.layout, _LAYOUT, f"{_GRID_AT}.layout")
        | stored(grid.scaling, SCALING, f"{_GRID_AT}.scaling")
        | stored(grid.imputer, _IMPUTER, f"{_GRID_AT}.imputer")
    )


def stored_features(document: JsonObject, arrays: NamedArrays, dimension: int) -> Features:
    """The features in a checked ``model.json`` and its arrays, for points of so many axes."""
    optional: dict[str, Any] = {}
    if has_part(arrays, f"{_AT}.placeholders"):
        optional["placeholders"] = Placeholders(**attributes(arrays, _PLACEHOLDERS, f"{_AT}.placeholders"))
    if has_part(arrays, f"{_AT}.gaps"):
        optional["gaps"] = GapPatterns(**attributes(arrays, _GAPS, f"{_AT}.gaps"))
    if has_part(arrays, f"{_AT}.imputer"):
        optional["imputer"] = Imputer(**attributes(arrays, _IMPUTER, f"{_AT}.imputer"))
    if "statistics" in document:
        optional["summariser"] = _summariser(tuple(document["statistics"]), arrays)
    if has_part(arrays, _HISTOGRAM_AT):
        levels = range(count_parts(arrays, f"{_HISTOGRAM_AT}.edges"))
        edges = tuple(arrays[f"{_HISTOGRAM_AT}.edges.{level}"] for level in levels)
        optional["histogram"] = Histogram(arrays[f"{_HISTOGRAM_AT}.channels"], edges)
    return Features(
        scaling=stored_scaling(arrays, f"{_AT}.scaling"),
        summary_map=arrays[f"{_AT}.summary"],
        dimension=dimension,
        repeated_trials=document["repeats"],
        series_scaling=stored_scaling(arrays, f"{_AT}.series") if has_part(arrays, f"{_AT}.series") else None,
        **optional,
    )


def _summariser(names: tuple[str, ...], arrays: NamedArrays) -> Summariser:
    grid = ScaledGrid(
        layout=Layout(**attributes(arrays, _LAYOUT, f"{_GRID_AT}.layout")),
        scaling=stored_scaling(arrays, f"{_GRID_AT}.scaling"),
        imputer=Imputer(**attributes(arrays, _IMPUTER, f"{_GRID_AT}.imputer")),
        **attributes(arrays, _GRID, _GRID_AT),
    )
    return Summariser(
        names=names,
        grid=grid,
        neighbours=SimulationBank(**attributes(arrays, _NEIGHBOURS, f"{_SUMMARISER_AT}.neighbours")),
        standardisation=Standardisation(
            **attributes(arrays, _STANDARDISATION, f"{_SUMMARISER_AT}.standardisation")
        ),
        reduction=Reduction(**attributes(arrays, _REDUCTION, f"{_SUMMARISER_AT}.reduction")),
        **attributes(arrays, _SUMMARISER, _SUMMARISER_AT),
    )
