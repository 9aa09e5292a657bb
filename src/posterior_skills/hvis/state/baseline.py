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
from posterior_skills.hvis.drift.reference import (
    MAX_REFERENCE,
    DriftReference,
    cross_fitted_reference,
    held_out_reference,
    in_model_proportions,
)
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns, infer_columns
from posterior_skills.hvis.model.fitting import fit_records
from posterior_skills.hvis.model.mixture import FieldMixture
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
        return cls(infer_columns(names, arrays, categorical), components, kinds)

    def fitted(self, records: Floats, rng: np.random.Generator) -> FieldMixture:
        """The model of these encoded records."""
        return fit_records(self.columns, records, self.components, self.kinds, rng)


class StreamBaseline(NamedTuple):
    """A model, its reference, the encoded landmarks, and their rows in the table that they came from."""

    model: FieldMixture
    reference: DriftReference
    landmarks: Floats
    landmark_rows: Integers

    def start_stream(
        self,
        settings: AtlasSettings,
        coordinates: Floats | None,
        rng: np.random.Generator,
        *,
        learns: bool,
        threshold_nats: float | None,
    ) -> Stream:
        """Lay out the landmarks, unless they have coordinates, and start a stream on them."""
        landmarks = LandmarkSet(self.model, self.landmarks, settings)
        atlas = freeze(landmarks, landmarks.lay_out(rng) if coordinates is None else coordinates)
        return Stream.start(atlas, self.reference, learns=learns, threshold_nats=threshold_nats)


def baseline_from_table(
    table: ColumnArrays,
    model: FieldMixture | ModelToFit,
    landmark_count: int,
    held_out: ColumnArrays | None,
    rng: np.random.Generator,
) -> StreamBaseline:
    """Choose landmarks from a table. Without `held_out` records, the reference comes from it too."""
    check_range("landmarks", landmark_count, 1, whole=True)
    records = model.columns.encode(table)
    order = rng.permutation(len(records))
    unseen = None if held_out is None else model.columns.encode(held_out)
    training_rows = order
    if unseen is None and isinstance(model, ModelToFit) and len(records) >= _MIN_RECORDS_TO_HOLD_OUT:
        unseen_rows, training_rows = np.split(order, [min(len(order) // 2, MAX_REFERENCE)])
        unseen = records[unseen_rows]
    training = records[training_rows[:_MAX_TRAINING_RECORDS]]

    if isinstance(model, ModelToFit):
        model = model.fitted(training, rng)
    model = model.with_training_statistics(training)
    if unseen is None:
        reference = cross_fitted_reference(model, training, rng)
    else:
        reference = held_out_reference(model, unseen)
    candidates = order[: max(_MAX_TRAINING_RECORDS, landmark_count)]
    rows = np.sort(candidates[choose_landmarks(model, records[candidates], landmark_count)])
    return StreamBaseline(model, reference, records[rows], rows)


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
        reference = cross_fitted_reference(model, in_model_proportions(model, records, rng), rng)
    else:
        reference = held_out_reference(model, model.columns.encode(held_out))
    return Stream.start(atlas, reference, learns=learns, threshold_nats=threshold_nats)
