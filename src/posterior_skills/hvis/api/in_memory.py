"""A stream that lives in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice
from posterior_skills.hvis.api.inputs import all_columns, checked_settings, matched_columns
from posterior_skills.hvis.api.mixtures import RecordMixture, model_and_records
from posterior_skills.hvis.atlas.placement import PlacementOptions
from posterior_skills.hvis.atlas.settings import check_range, without_effect
from posterior_skills.hvis.drift.findings import DriftFinding
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.operations.models import checked_coordinates, load_mixture
from posterior_skills.hvis.operations.records import RecordSource
from posterior_skills.hvis.operations.tables import modelled_arrays, other_columns
from posterior_skills.hvis.report import new_column_notices, refresh_json
from posterior_skills.hvis.state.baseline import ModelToFit, baseline_from_table, stream_from_landmarks
from posterior_skills.hvis.state.refresh import refreshed
from posterior_skills.hvis.state.stream import Placements


class StreamingHvis:
    """A frozen atlas that arriving records are placed in, with novelty scores and a drift alarm.

    Records may be anything that `load_table` or `load_posterior` takes, and every column is modelled. Names
    are matched where there are any. None, NaN and masked cells are missing. A failed call changes nothing.

    Parameters
    ----------
    mix_model
        Anything that `as_mixture` takes. None fits a model to the landmarks.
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
    read_as
        "posterior", "records" or "auto"; see `init_stream`. Each method that takes records has it too.
    emb_dim, alpha, perplexity, affinity, evidence_cap, field_weights, **htsne_kwargs
        See `AtlasSettings`.

    Attributes
    ----------
    warnings
        What there was to say of the records that the latest call read.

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

    warnings: tuple[Notice, ...]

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
        read_as: str = "auto",
        **htsne_kwargs: Any,
    ) -> None:
        options = {
            "emb_dim": emb_dim,
            "alpha": alpha,
            "perplexity": perplexity,
            "affinity": affinity,
            "evidence_cap": evidence_cap,
            "field_weights": field_weights,
        }
        settings = checked_settings(options | htsne_kwargs, starts_from_noise=atlas is None)
        if drift_threshold_nats is not None:
            check_range("drift_threshold_nats", drift_threshold_nats, 0)
        model, table = model_and_records(mix_model, RecordSource(landmark_data, read_as), seed or 0)
        held_out, reference_notices = _read_reference(reference_data, read_as, model.columns)
        self._rng = np.random.default_rng(seed or 0)
        self._stream = stream_from_landmarks(
            modelled_arrays(table, model.columns),
            model,
            settings,
            None if atlas is None else checked_coordinates(atlas, "atlas", (len(table), emb_dim)),
            held_out,
            self._rng,
            learns=bool(estimator),
            threshold_nats=drift_threshold_nats,
        )
        self.warnings = (*table.notices, *reference_notices)

    @classmethod
    def from_table(
        cls,
        data: Any,
        *,
        landmarks: int = 1000,
        estimator: bool = False,
        seed: int = 0,
        read_as: str = "auto",
        **settings: Any,
    ) -> "StreamingHvis":
        """As ``init`` does: fit a model to a table, keep a reference, and choose `landmarks` of its rows."""
        checked = checked_settings(settings, starts_from_noise=True)
        table, rng = all_columns(RecordSource(data, read_as)), np.random.default_rng(seed)
        arrays = list(table.columns.values())
        to_fit = ModelToFit.for_columns(list(table.columns), arrays, components=None, kinds={})
        baseline = baseline_from_table(arrays, to_fit, landmarks, None, rng)
        self = cls.__new__(cls)
        self._rng, self.warnings = rng, table.notices
        self._stream = baseline.start_stream(checked, None, rng, learns=estimator, threshold_nats=None)
        return self

    @property
    def atlas(self) -> Floats:
        """The landmarks' coordinates, read-only."""
        return self._stream.atlas.coordinates

    @property
    def mix_model(self) -> RecordMixture:
        """The current model."""
        return RecordMixture.of(self._stream.model)

    @property
    def n_seen(self) -> int:
        """How many records have been added."""
        return self._stream.seen_count

    @property
    def drifted(self) -> bool:
        """Whether the alarm has been raised. It stands until it is acknowledged and over, or a `refresh`."""
        return self._stream.drifted

    @property
    def drift_ongoing(self) -> bool:
        """Whether the latest records still show drift."""
        return self._stream.drift_ongoing

    @property
    def alarm_trust(self) -> str:
        """How far the reference lets the alarm be relied on: "ok", "doubtful" or "unreliable"."""
        return self._stream.trust().verdict

    def incidents(self) -> list[Incident]:
        """The latest stretches in which something had changed, in order."""
        return self._stream.incidents()

    def acknowledge(self) -> None:
        """Let the alarm fall once the incidents so far have ended. Nothing is learned."""
        self._stream = self._stream.acknowledged()

    def drift_score(self) -> float:
        """Nats by which the latest 250 arrivals' mean log density lies below the reference's."""
        return self._stream.drift_score

    def drift_findings(self) -> list[DriftFinding]:
        """What moved in the latest incident, strongest first."""
        return self._stream.findings()

    def add(
        self, batch: Any, *, max_its: int = 250, eta: float | None = None, read_as: str = "auto"
    ) -> Floats:
        """Place and count arrivals, and return their coordinates. For the options, see `place_in_atlas`."""
        return self.add_scored(batch, max_its=max_its, eta=eta, read_as=read_as).coordinates

    def add_scored(
        self, batch: Any, *, max_its: int = 250, eta: float | None = None, read_as: str = "auto"
    ) -> Placements:
        """`add`, with each record's component, log density, novelty p-value and flags."""
        options, columns = PlacementOptions(max_its, eta), self._stream.columns
        table = matched_columns(RecordSource(batch, read_as), columns)
        self._stream, placed = self._stream.added(modelled_arrays(table, columns), options)
        self.warnings = (*table.notices, *new_column_notices(other_columns(table, columns)))
        return placed

    def extend_landmarks(self, data: Any, coords: Any = None, *, read_as: str = "auto") -> None:
        """Make records landmarks, at `coords` or where they land. They do not count as arrivals."""
        columns = self._stream.columns
        table = matched_columns(RecordSource(data, read_as), columns)
        if coords is not None:
            coords = checked_coordinates(coords, "coords", (len(table), self._stream.dimensions))
        self._stream = self._stream.extended(modelled_arrays(table, columns), coords)
        self.warnings = table.notices

    def refresh(
        self, mix_model: Any = None, *, reference_data: Any = None, read_as: str = "auto"
    ) -> JsonObject:
        """Lay the landmarks out again from where they are, and align the result onto the old atlas.

        An explicit model wins and discards pending statistics; otherwise an estimator does one M-step over
        all that it has counted outside incidents that ended. The drift score restarts. If the model changed
        during drift, the changed arrivals become the reference, unless `reference_data` is given. If
        neither model nor reference changed, ongoing drift keeps the alarm up.

        Returns
        -------
        dict
            ``n_landmarks``, and the attributes of `RefreshReport`: ``alignment_residual_rms``,
            ``alignment_scale``, ``atlas_spread``, ``model_updated``, ``n_stream_obs_consumed`` and
            ``reference``.
        """
        if reference_data is None and read_as != "auto":
            raise without_effect("read_as", "without reference_data")
        model = None if mix_model is None else load_mixture(mix_model)
        held_out, notices = _read_reference(reference_data, read_as, (model or self._stream.model).columns)
        self._stream, report = refreshed(self._stream, model, held_out, self._rng)
        self.warnings = notices
        return refresh_json(report) | {"n_landmarks": len(self.atlas)}


def _read_reference(
    data: Any, read_as: str, columns: RecordColumns
) -> tuple[ColumnArrays | None, tuple[Notice, ...]]:
    if data is None:
        return None, ()
    table = matched_columns(RecordSource(data, read_as, "The reference"), columns)
    return modelled_arrays(table, columns), table.notices
