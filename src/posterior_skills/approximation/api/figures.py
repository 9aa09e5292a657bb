"""The pictures of ``fit --plots``."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.affine.fitting import CURVE_NAME
from posterior_skills.approximation.api.fit import FitInputs, train
from posterior_skills.approximation.api.layout import OutputLayout, array_names, places_by_stem, shape_of
from posterior_skills.approximation.api.model import MIN_JUDGED_DRAWS, FittedModel, draw
from posterior_skills.approximation.api.results import FitResult
from posterior_skills.approximation.diagnostics import plots
from posterior_skills.approximation.diagnostics.neighbour_plots import neighbours_figure
from posterior_skills.approximation.diagnostics.neighbours import OutputBlock, find_neighbours
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.priors.simulations import Simulations, training_data
from posterior_skills.approximation.report import expert_powers
from posterior_skills.figures import render
from posterior_skills.io.outputs import Outputs
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.plots.corner import corner_figure
from posterior_skills.presentation.plots.overlays import corner_content
from posterior_skills.presentation.plots.style import axis_label, mark_verdict
from posterior_skills.stats.importance import importance_sample

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SHOWN_PARAMETERS = 12
RECOVERY_ROWS = 100
CORNER_DPI = 200


@one_blas_thread()
def stage_figures(inputs: FitInputs, fitted: FitResult, outputs: Outputs) -> None:
    """Draw each figure that the fit has into a file of its name."""
    for name, figure in _figures(inputs, fitted):
        dpi = CORNER_DPI if name == "posterior" else plots.DPI
        render(figure, outputs.path(f"{name}.png", f"{name}_plot"), dpi)


def _figures(inputs: FitInputs, fitted: FitResult) -> Iterator[tuple[str, "Figure"]]:
    history, estimator = fitted.assessment.training.history, fitted.model.estimator
    if isinstance(estimator, NeuralEstimator):
        yield "loss", plots.network_loss_figure(history, expert_powers(estimator))
    else:
        yield "loss", plots.affine_loss_figure(history[CURVE_NAME])
    if fitted.assessment.calibration is not None:
        yield "calibration", plots.calibration_figure(fitted.assessment.calibration, inputs.data.names)
        yield "recovery", _recovery_figure(inputs, fitted.model)
    if inputs.observation is None:
        return
    shown = fitted.posterior.names[:MAX_SHOWN_PARAMETERS]
    summary = summarise(fitted.posterior, SummaryOptions(parameters=shown, bins_1d=None))
    if summary.varying:
        yield "posterior", corner_figure(corner_content(summary))
    neighbours = find_neighbours(inputs.data.x, inputs.observation, _blocks(inputs.layout))
    yield "observation", neighbours_figure(neighbours)


def _recovery_figure(inputs: FitInputs, model: FittedModel) -> "Figure":
    data, model = inputs.data, _without_held_out(inputs, model)
    rows, axes = data.split.held_out[:RECOVERY_ROWS], model.axes[:MAX_SHOWN_PARAMETERS]
    quantiles = np.array([_quantiles(model, data.x[row], data.seed, int(row)) for row in rows])
    labels = [axis_label(axis.name, axis) for axis in axes]
    figure = plots.recovery_figure(data.theta[rows], quantiles, axes, labels)
    mark_verdict(figure, model.trust.verdict)
    return figure


def _without_held_out(inputs: FitInputs, model: FittedModel) -> FittedModel:
    """The affine model was trained on every pair, so it is trained again."""
    if model.name != "affine":
        return model
    data, rows = inputs.data, inputs.data.split.training
    pairs = Simulations(data.axes, data.theta[rows], data.x[rows], data.shape)
    estimator, _ = train(inputs._replace(data=training_data(pairs, data.stated_prior, data.seed)))
    return replace(model, estimator=estimator)


def _quantiles(model: FittedModel, x: Floats, seed: int, row: int) -> Floats:
    """Each axis's `RECOVERY_LEVELS`, (3, d), with an angle laid out about its circular mean."""
    theta = draw(model, x, MIN_JUDGED_DRAWS, seed, row, importance_sample).theta
    return np.asarray(np.quantile(SamplePosterior(model.axes, theta).columns, plots.RECOVERY_LEVELS, axis=1))


def _blocks(layout: OutputLayout) -> list[OutputBlock]:
    """x as one array if it is that, and otherwise as its named vectors and single numbers."""
    names, places = layout.entry_names, np.arange(layout.size)
    stems = places_by_stem(names)
    if layout.is_one_array or len(stems) == 1:
        return [OutputBlock(_label(names), places.reshape(layout.shape), names)]
    blocks = []
    for columns in stems.values():
        own = [names[column] for column in columns]
        blocks.append(OutputBlock(_label(own), places[columns].reshape(shape_of(own)), own))
    return blocks


def _label(names: Sequence[str]) -> str:
    arrays = array_names(names)
    return arrays[0] if len(arrays) == 1 else f"{arrays[0]} … {arrays[-1]}"
