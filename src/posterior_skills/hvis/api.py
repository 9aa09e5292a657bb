"""The Python interface: `StreamingHvis` and `htsne`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputTypeError, listing
from posterior_skills.hvis.atlas import Reservoir, freeze
from posterior_skills.hvis.drift import Finding, findings
from posterior_skills.hvis.fitting import fit_mixture
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.model_json import as_mixture
from posterior_skills.hvis.placement import Descent, as_coordinates
from posterior_skills.hvis.preparation import prepare
from posterior_skills.hvis.reference import cross_fitted_reference, held_out_reference, in_model_proportions
from posterior_skills.hvis.refreshing import refreshed, with_memory
from posterior_skills.hvis.settings import Settings, check_descent, check_range
from posterior_skills.hvis.stream import Placements, Stream


class StreamingHvis:
    """A frozen atlas that arriving records are placed in, with novelty scores and a drift alarm.

    Records may be an array, a data frame, a mapping of columns, or a list of tuples or dicts. Names are
    matched where there are any. None and NaN are missing. A call that fails changes nothing.

    Parameters
    ----------
    mix_model
        A `Mixture`, its JSON form or a fitted scikit-learn `GaussianMixture`. None fits one to the landmarks.
    landmark_data
        The records that the atlas is built over.
    atlas
        Their coordinates, used as they are. By default they are laid out as by `htsne`.
    estimator
        Whether `refresh` learns from arrivals, by incremental EM.
    reference_data
        Ordinary records that the model was not fitted to. By default the landmarks are cross-fitted.
    drift_threshold_nats
        Replaces the calibrated alarm with the plain rule, `drift_score` > threshold.
    seed
        Seeds the fit, the layout and the folds. None is 0, so that results repeat.
    emb_dim, alpha, perplexity, affinity, evidence_cap, field_weights, **htsne_kwargs
        See `Settings`.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> stream = StreamingHvis(None, rng.normal(size=(200, 3)))
    >>> stream.add(rng.normal(size=(100, 3))).shape, stream.drifted
    ((100, 2), False)
    >>> _ = stream.add(rng.normal(size=(100, 3)) + [0, 3, 0])
    >>> stream.drifted, stream.drift_findings()[0].subject
    (True, 'x1')
    """

    def __init__(
        self,
        mix_model: Any,
        landmark_data: Any,
        *,
        atlas: Any = None,
        emb_dim: int = 2,
        alpha: float = 1.0,
        perplexity: float | None = 30.0,
        affinity: str = "balanced",
        evidence_cap: float | None = 1.0,
        field_weights: Sequence[float] | Mapping[str, float] | None = None,
        estimator: bool | None = None,
        reference_data: Any = None,
        drift_threshold_nats: float | None = None,
        seed: int | None = None,
        **htsne_kwargs: Any,
    ) -> None:
        named = {"emb_dim": emb_dim, "alpha": alpha, "perplexity": perplexity, "affinity": affinity}
        settings = _settings(
            named | {"evidence_cap": evidence_cap, "field_weights": field_weights} | htsne_kwargs
        )
        if drift_threshold_nats is not None:
            check_range("drift_threshold_nats", drift_threshold_nats, 0)
        self._rng = rng = np.random.default_rng(seed or 0)
        model = fit_mixture(landmark_data, seed=seed or 0) if mix_model is None else as_mixture(mix_model)
        cells = model.columns.select(landmark_data)
        model = replace(model, columns=model.columns.widened(cells))
        records = model.columns.encode(cells)
        reservoir = Reservoir(with_memory(model, records), records, settings)
        if atlas is None:
            atlas = reservoir.embed(rng)
        frozen = freeze(reservoir, as_coordinates(atlas, "atlas", (len(records), emb_dim)))
        if reference_data is None:
            reference = cross_fitted_reference(model, in_model_proportions(model, records, rng), rng)
        else:
            reference = held_out_reference(model, model.encode(reference_data))
        self._stream = Stream.start(frozen, reference, bool(estimator), drift_threshold_nats)

    @classmethod
    def from_table(
        cls, data: Any, *, landmarks: int = 1000, estimator: bool = False, seed: int = 0, **settings: Any
    ) -> "StreamingHvis":
        """Do what ``init`` does: fit a model to a table, keep a reference, and pick landmarks from it."""
        self, rng = cls.__new__(cls), np.random.default_rng(seed)
        checked = _settings(settings)
        model, reference, records, rows = prepare(data, None, landmarks, None, rng)
        reservoir = Reservoir(model, records[rows], checked)
        self._rng = rng
        self._stream = Stream.start(freeze(reservoir, reservoir.embed(rng)), reference, estimator, None)
        return self

    @property
    def atlas(self) -> Floats:
        """The landmarks' coordinates, read-only."""
        return self._stream.atlas.coordinates

    @property
    def mix_model(self) -> Mixture:
        """The current model."""
        return self._stream.model

    @property
    def n_seen(self) -> int:
        """How many records have been added."""
        return self._stream.seen

    @property
    def drifted(self) -> bool:
        """Whether the alarm has been raised. It stands until a `refresh` answers it or finds it over."""
        return self._stream.drifted

    def drift_score(self) -> float:
        """Nats by which the latest 250 arrivals' mean log density lies below the reference's."""
        return self._stream.drift_score

    def drift_findings(self) -> list[Finding]:
        """The fields and components that moved, strongest first."""
        return findings(self._stream.monitor, self._stream.reference, self._stream.model)

    def add(self, batch: Any, *, max_its: int = 250, eta: float | None = None) -> Floats:
        """Place and count arrivals, and return their coordinates. For the options, see `place_in_atlas`."""
        return self.add_scored(batch, max_its=max_its, eta=eta).coordinates

    def add_scored(self, batch: Any, *, max_its: int = 250, eta: float | None = None) -> Placements:
        """`add`, with each record's component, log density, novelty p-value and flags."""
        descent = Descent(max_its, eta)
        check_descent(1.0, *descent)
        self._stream, placed = self._stream.added(self._stream.columns.select(batch), descent)
        return placed

    def extend_landmarks(self, data: Any, coords: Any = None) -> None:
        """Make records landmarks, at ``coords`` or as placed. They do not count as arrivals."""
        cells = self._stream.columns.select(data)
        shape = len(next(iter(cells.values()))), self.atlas.shape[1]
        self._stream = self._stream.extended(
            cells, None if coords is None else as_coordinates(coords, "coords", shape)
        )

    def refresh(self, mix_model: Any = None, *, reference_data: Any = None) -> JsonObject:
        """Lay the landmarks out again from where they are, and align the result onto the old atlas.

        An explicit model wins and discards pending statistics; otherwise an estimator does one M-step over
        all that it has ever counted. The drift score restarts. If the model changed during drift, the
        arrivals since the alarm become the reference, unless ``reference_data`` is given. If neither model
        nor reference changed, ongoing drift keeps the alarm up.

        Returns
        -------
        dict
            ``alignment_residual_rms``, ``alignment_scale``, ``atlas_spread``, ``n_landmarks``,
            ``model_updated`` (None, "explicit" or "stream_em"), ``n_stream_obs_consumed``, and ``reference``
            ("unchanged", "rescored", "recent_arrivals" or "supplied").
        """
        model = None if mix_model is None else as_mixture(mix_model)
        self._stream, report = refreshed(self._stream, model, reference_data, self._rng)
        return report


def htsne(
    data: Any, mix_model: Any = None, *, seed: int | None = None, start: Any = None, **settings: Any
) -> Floats:
    """Embed records by t-SNE on a mixture's affinities.

    Parameters
    ----------
    data, mix_model, seed
        As for `StreamingHvis`.
    start
        Coordinates to continue from, without early exaggeration.
    **settings
        See `Settings`.

    Returns
    -------
    Coordinates, of shape (n, emb_dim).
    """
    checked = _settings(settings)
    model = fit_mixture(data, seed=seed or 0) if mix_model is None else as_mixture(mix_model)
    reservoir = Reservoir(model, model.encode(data), checked)
    if start is not None:
        start = as_coordinates(start, "start", (len(reservoir.records), checked.emb_dim))
    return reservoir.embed(np.random.default_rng(seed or 0), start)


def _settings(options: JsonObject) -> Settings:
    known = [field.name for field in fields(Settings)]
    if unknown := [name for name in options if name not in known]:
        raise InputTypeError(
            "bad_option", f"There is no option {listing(unknown)}.", f"Use {listing(known, 20)}."
        )
    return Settings(**options)
