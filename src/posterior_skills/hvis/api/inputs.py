"""What the functions that work in memory share: reading records and options, and passing warnings on."""

import warnings
from collections.abc import Collection
from dataclasses import fields

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputTypeError, listing
from posterior_skills.hvis.atlas.settings import AtlasSettings, without_effect
from posterior_skills.hvis.model.columns import RecordColumns
from posterior_skills.hvis.operations.records import RecordSource
from posterior_skills.io.tables import Table

# These say that the records are not the rows that were given, or should not be trusted. The functions here
# return arrays, so such a notice is also raised as a Python warning.
_RAISED_CODES = {
    "bad_cells",
    "drawn_records",
    "posterior_records",
    "read_as_records",
    "resampled_records",
    "untrusted_input",
}


def all_columns(source: RecordSource, text: Collection[str] = ()) -> Table:
    """Records of which every column is to be modelled, apart from an index."""
    table = source.table(text)
    columns = {name: table.columns[name] for name in table.data_names}
    return _announced(Table(columns, notices=(*table.notices, *source.weight_notices(columns))))


def matched_columns(source: RecordSource, columns: RecordColumns) -> Table:
    """Records, matched to a model's columns."""
    return _announced(source.matched(columns))


def _announced(table: Table) -> Table:
    for notice in table.notices:
        if notice.code in _RAISED_CODES:
            warnings.warn(f"{notice.code}: {notice.message}", UserWarning, stacklevel=4)
    return table


def checked_settings(options: JsonObject, *, starts_from_noise: bool) -> AtlasSettings:
    """The settings that keyword arguments give. An unknown one, or one without effect, is refused."""
    known = [field.name for field in fields(AtlasSettings)]
    if unknown := [name for name in options if name not in known]:
        message = f"There is no option {listing(unknown)}."
        raise InputTypeError("invalid_option", message, f"Use {listing(known, len(known))}.")
    settings = AtlasSettings(**options)
    settings.require_all_in_effect()
    if not starts_from_noise and settings.early_exaggeration != AtlasSettings.early_exaggeration:
        raise without_effect("early_exaggeration", "when the coordinates to start from are given")
    return settings
