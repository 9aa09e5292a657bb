"""Readers of samplers' files and of tables in memory. Each yields a `SamplerRun`."""

from posterior_skills.chains.readers.detect import FORMATS
from posterior_skills.chains.readers.read import read_results_file, read_run
from posterior_skills.chains.readers.tabular import run_from_table

__all__ = ["FORMATS", "read_results_file", "read_run", "run_from_table"]
