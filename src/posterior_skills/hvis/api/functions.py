"""Maps without a stream: lay records out, and place points in a layout."""

from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.hvis.api.inputs import checked_settings
from posterior_skills.hvis.api.mixtures import model_and_records
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.atlas.placement import PlacementOptions, Placer
from posterior_skills.hvis.atlas.settings import AtlasSettings, check_alpha, without_effect
from posterior_skills.hvis.operations.models import checked_coordinates, float_array
from posterior_skills.hvis.operations.records import RecordSource
from posterior_skills.hvis.operations.tables import modelled_arrays

_ROW_SUM_TOLERANCE = 1e-4  # Allows for probabilities in single precision.


def htsne(
    data: Any,
    mix_model: Any = None,
    *,
    seed: int | None = None,
    start: Any = None,
    read_as: str = "auto",
    **settings: Any,
) -> Floats:
    """Embed records by t-SNE on a mixture's affinities.

    Parameters
    ----------
    data, mix_model, seed, read_as
        As for `StreamingHvis`.
    start
        Coordinates to continue from, without early exaggeration.
    **settings
        Any attributes of `AtlasSettings`, apart from `placement_perplexity`.

    Returns
    -------
    Coordinates, of shape (records, emb_dim).
    """
    checked = checked_settings(settings, starts_from_noise=start is None)
    if checked.placement_perplexity != AtlasSettings.placement_perplexity:
        raise without_effect("placement_perplexity", "in htsne, which places no arrivals")
    model, table = model_and_records(mix_model, RecordSource(data, read_as), seed or 0)
    landmarks = LandmarkSet(model, model.columns.encode(modelled_arrays(table, model.columns)), checked)
    if start is not None:
        start = checked_coordinates(start, "start", (len(landmarks), checked.emb_dim))
    return landmarks.lay_out(np.random.default_rng(seed or 0), start)


def place_in_atlas(
    p_rows: Any,
    atlas: Any,
    *,
    alpha: float = 1.0,
    max_its: int = 250,
    eta: float | None = None,
    momentum: float = 0.8,
    tol: float = 1e-7,
) -> Floats:
    """Place each row's point in a frozen atlas, by minimising its own KL(p‖q(y)).

    Here q_j ∝ (1 + ‖y − a_j‖²/α)^(−(α+1)/2). A point starts at the best of its barycentre Σ p_j a_j and
    its eight likeliest landmarks, never ends at a higher KL than that, and stays within 3% of the
    atlas's extent from its bounding box.

    Parameters
    ----------
    p_rows
        Probabilities over the L landmarks, of shape (n, L). Each row sums to 1.
    atlas
        The landmarks' coordinates, of shape (L, d). Neither array may have missing or masked cells.
    alpha
        The kernel's degrees of freedom.
    max_its
        The most steps that a point takes. 0 returns the barycentre.
    eta, momentum
        Without `eta`, steps are damped Newton steps, which have no momentum. With it, they are
        v ← momentum × v − eta × ∇KL, and the best point visited is returned.
    tol
        A point stops when no entry of its gradient is larger.

    Returns
    -------
    Coordinates, of shape (n, d).

    Examples
    --------
    >>> place_in_atlas([[0.5, 0.5, 0.0]], [[0.0, 0.0], [1.0, 0.0], [0.5, 9.0]]).round(2)[:, 0]
    array([0.5])
    """
    check_alpha(alpha)
    options = PlacementOptions(max_its, eta, momentum, tol)
    if eta is None and momentum not in (0, PlacementOptions.momentum):
        raise without_effect("momentum", "without eta")
    coordinates, rows = checked_coordinates(atlas, "atlas"), float_array(p_rows, "p_rows")
    if not rows.size:
        return np.empty((0, coordinates.shape[1]))
    _require_probabilities(rows, len(coordinates))
    return Placer(coordinates, alpha).place_dense(rows, options)


def _require_probabilities(rows: Floats, landmark_count: int) -> None:
    if rows.shape[1:] != (landmark_count,):
        fault = f"has shape {rows.shape}, for {landmark_count} landmarks"
    elif not (rows >= 0).all():
        fault = "has entries that are missing or negative"
    elif np.abs(rows.sum(axis=1) - 1).max() > _ROW_SUM_TOLERANCE:
        fault = "has a row that does not sum to 1"
    else:
        return
    hint = "Give shape (n, landmarks), with entries of at least 0 that sum to 1 in each row."
    raise InputError("bad_rows", f"p_rows {fault}.", hint)
