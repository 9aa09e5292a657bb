"""What a stream starts from: a model, a reference and landmarks, all from ordinary records."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.hvis.atlas.frozen import freeze
from posterior_skills.hvis.atlas.landmarks import LandmarkSet, choose_landmarks
from posterior_skills.hvis.atlas.settings import AtlasSettings, check_range
from posterior_skills.hvis.drift.calibration import ReferenceContext
from posterior_skills.hvis.drift.reference import (
    MAX_REFERENCE,
    DriftReference,
    cross_fitted_reference,
    held_out_reference,
    in_model_proportions,
)
from posterior_skills.hvis.drift.times import TimeColumn, TimedRecords, ticks_per_second_of
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns, infer_columns
from posterior_skills.hvis.model.fitting import fit_records, require_usable_scale
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.novelty.order import dependence_time, has_order
from posterior_skills.hvis.state.stream import Stream

_MIN_RECORDS_TO_HOLD_OUT = 4000  # Half of a table this large is enough for the model, and half for the alarm.
_MAX_TRAINING_RECORDS = 20_000  # Bounds the time that a fit takes.


class ModelToFit(NamedTuple):
    """A model that is still to be fitted. See `fit_records`."""

    columns: RecordColumns
    components: int | None
    kinds: Mapping[str, str]

    @classmethod
    def for_columns(
        cls, names: Sequence[str], arrays: ColumnArrays, components: int | None, kinds: Mapping[str, str]
    ) -> ModelToFit:
        """Text is categorical, and so is any column that `kinds` says is."""
        if not names:
            raise InputError("too_few_records", "There are no records to fit.", "Give a table with rows.")
        categorical = [name for name, kind in kinds.items() if kind == "categorical"]
        columns = infer_columns(names, arrays, categorical)
        for name, values in zip(names, arrays, strict=True):
            if name not in columns.levels:
                require_usable_scale(name, values)
        return cls(columns, components, kinds)

    def fitted(self, records: Floats, rng: np.random.Generator) -> FieldMixture:
        """The model of these encoded records."""
        return fit_records(self.columns, records, self.components, self.kinds, rng)


class ReferenceTimes(NamedTuple):
    """The times of the table that a reference is taken from, if it has any."""

    column: TimeColumn | None
    times: Floats | None

    def context(self, records: Floats) -> ReferenceContext:
        """That of a reference from these, all of the table's records."""
        return ReferenceContext(TimedRecords.of(records, self.times), ticks_per_second_of(self.column))


NO_TIMES = ReferenceTimes(None, None)


class StreamBaseline(NamedTuple):
    """A model, its reference and the encoded landmarks.

    `landmark_rows` and `reference_rows` are their rows in the table. A supplied reference has none.
    """

    model: FieldMixture
    reference: DriftReference
    landmarks: Floats
    landmark_rows: Integers
    reference_rows: Integers

    def start_stream(
        self,
        settings: AtlasSettings,
        coordinates: Floats | None,
        rng: np.random.Generator,
        *,
        learns: bool,
        threshold_nats: float | None,
        time_column: TimeColumn | None = None,
    ) -> Stream:
        """Lay out the landmarks, unless they have coordinates, and start a stream on them."""
        landmarks = LandmarkSet(self.model, self.landmarks, settings)
        atlas = freeze(landmarks, landmarks.lay_out(rng) if coordinates is None else coordinates)
        return Stream.start(
            atlas, self.reference, learns=learns, threshold_nats=threshold_nats, time_column=time_column
        )


def baseline_from_table(
    table: ColumnArrays,
    model: FieldMixture | ModelToFit,
    landmark_count: int,
    held_out: ColumnArrays | None,
    rng: np.random.Generator,
    times: ReferenceTimes = NO_TIMES,
) -> StreamBaseline:
    """Choose landmarks from a table. Without `held_out` records, the reference comes from it too."""
    check_range("landmarks", landmark_count, 1, whole=True)
    records = model.columns.encode(table)
    order = rng.permutation(len(records))
    reference_rows: Integers = np.arange(0)
    is_held_out = False
    if held_out is None:
        reference_rows, is_held_out = _reference_rows(
            records, order, may_hold_out=isinstance(model, ModelToFit)
        )
    training_rows = order[~np.isin(order, reference_rows)] if is_held_out else order
    training = records[training_rows[:_MAX_TRAINING_RECORDS]]

    if isinstance(model, ModelToFit):
        model = model.fitted(training, rng)
    model = model.with_training_statistics(training)
    if held_out is not None:
        reference = supplied_reference(model, held_out, times)
    elif is_held_out:
        reference = held_out_reference(model, records[reference_rows], times.context(records))
    else:
        reference = cross_fitted_reference(model, records[reference_rows], times.context(records), rng)
    candidates = order[: max(_MAX_TRAINING_RECORDS, landmark_count)]
    rows = np.sort(candidates[choose_landmarks(model, records[candidates], landmark_count)])
    return StreamBaseline(model, reference, records[rows], rows, reference_rows)


def supplied_reference(model: FieldMixture, held_out: ColumnArrays, times: ReferenceTimes) -> DriftReference:
    """The reference from a table that the model was not fitted to."""
    records = model.columns.encode(held_out)
    return held_out_reference(model, records, times.context(records))


def _reference_rows(records: Floats, shuffled: Integers, *, may_hold_out: bool) -> tuple[Integers, bool]:
    """The rows of a table that become its reference, in order, and whether the model is fitted without them.

    The model of a feed needs all of its range, so nothing is held out. Otherwise a large table gives its last
    rows, or a random choice if it is sorted.
    """
    rows = np.arange(len(records))
    size, is_held_out = MAX_REFERENCE, False
    if may_hold_out and len(records) >= _MIN_RECORDS_TO_HOLD_OUT:
        size, is_held_out = min(len(records) // 2, MAX_REFERENCE), True
    if size >= len(records) or dependence_time(records[-MAX_REFERENCE:]) > 1:
        return rows[-MAX_REFERENCE:], False
    is_sorted = has_order(records[:: 1 + len(records) // MAX_REFERENCE])
    return np.sort(shuffled[:size]) if is_sorted else rows[-size:], is_held_out


def stream_from_landmarks(
    landmarks: ColumnArrays,
    model: FieldMixture,
    settings: AtlasSettings,
    coordinates: Floats | None,
    held_out: ColumnArrays | None,
    rng: np.random.Generator,
    *,
    learns: bool,
    threshold_nats: float | None,
) -> Stream:
    """Make every record a landmark. Without `held_out` records, they are the reference too."""
    model = replace(model, columns=model.columns.with_new_levels(landmarks))
    records = model.columns.encode(landmarks)
    landmark_set = LandmarkSet(model.with_training_statistics(records), records, settings)
    atlas = freeze(landmark_set, landmark_set.lay_out(rng) if coordinates is None else coordinates)
    if held_out is None:
        reference = cross_fitted_reference(
            model, in_model_proportions(model, records, rng), ReferenceContext(), rng
        )
    else:
        reference = supplied_reference(model, held_out, NO_TIMES)
    return Stream.start(atlas, reference, learns=learns, threshold_nats=threshold_nats)
