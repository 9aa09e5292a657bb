"""Readers of samplers' files and of tables in memory. Each yields a `SamplerRun`."""

from posterior_skills.io.samplers.detect import FORMATS
from posterior_skills.io.samplers.read import read_results_file, read_run
from posterior_skills.io.samplers.tabular import run_from_table

__all__ = ["FORMATS", "read_results_file", "read_run", "run_from_table"]
