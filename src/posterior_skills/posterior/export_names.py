"""The names that exported files use for what is no parameter. Their writers and readers share them."""

from typing import NamedTuple

RECORD_KEY = "posterior_skills"  # Of the export record, among GetDist's properties and ArviZ's attributes.
RECORD_ENDING = ".export.json"  # Of the same record, beside a CSV file.
INCOMPLETE_ENDING = ".incomplete.npy"  # Of the axes that a GetDist chain cannot hold.

# In ArviZ's sample_stats. It would take a log_likelihood there for the pointwise one.
TOTAL_LOG_LIKELIHOOD, SOURCE_CHAIN = "total_log_likelihood", "source_chain"


class CsvColumns(NamedTuple):
    """The columns that come before the parameters."""

    chain: str = "chain"
    draw: str = "draw"
    weight: str = "weight"
    logpost: str = "log_posterior"
    loglike: str = "log_likelihood"
    divergent: str = "divergent"


CSV_COLUMNS = CsvColumns()


def verdict_column(verdict: str) -> str:
    """A column of ones that marks a table with a verdict. As in Stan, the ending says it is no parameter."""
    return f"trust_{verdict}__"
