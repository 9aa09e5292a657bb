"""The objects of UltraNest and nautilus."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.samplers.nautilus import judge_exploration, nautilus_run
from posterior_skills.io.samplers.ultranest import nested_run
from posterior_skills.io.samplers.weights import checked_weights
from posterior_skills.io.tables import load_table
from posterior_skills.io.tables.numbers import finite_number
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.names import made_up_names
from posterior_skills.posterior.samples import SamplePosterior


def is_ultranest_result(source: Any) -> bool:
    """Whether an object is the dict that UltraNest's ``run`` returns, or its entry ``weighted_samples``."""
    if not isinstance(source, dict):
        return False
    points = source.get("weighted_samples", source)
    return isinstance(points, dict) and {"upoints", "points", "weights", "logl"} <= points.keys()


def read_ultranest(source: Any) -> SamplePosterior:
    """The dict of results, or the sampler that holds it."""
    results: Any = getattr(source, "results", source)
    if not is_ultranest_result(results):
        raise InputError("no_rows", f"The {type(source).__name__} holds no results.", "Call run first.")
    points = results.get("weighted_samples", results)
    samples = np.array(points["points"], dtype=np.float64)
    names = results.get("paramnames") or made_up_names(samples.shape[1])
    weights = checked_weights(np.asarray(points["weights"]), "UltraNest's result")
    return nested_run(names, samples, weights, np.array(points["logl"], dtype=np.float64), results)


def read_nautilus(source: Any) -> SamplePosterior:
    """A Sampler, whose prior takes its points out of the unit cube and may name them."""
    if not hasattr(source, "posterior"):
        raise InputTypeError("wrong_type", f"A {type(source).__name__} holds no draws.", "Give the Sampler.")
    if not source.n_like:
        raise InputError("no_rows", "The sampler holds no draws yet.", "Call run first.")
    points, log_weights, loglike = source.posterior(return_as_dict=None if callable(source.prior) else True)
    is_list_of_dicts = not isinstance(points, Mapping) and points.dtype == object
    table = load_table(list(points) if is_list_of_dicts else points)
    axes, trust = list(map(AxisSpec, table.numeric_names)), judge_exploration(source.explored)
    return nautilus_run(axes, table.matrix(), log_weights, loglike, finite_number(source.log_z), trust)
