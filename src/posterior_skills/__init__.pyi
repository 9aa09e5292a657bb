# Written by scripts/generate.py.
from posterior_skills.approximation.api.compare import compare_posteriors as compare_posteriors
from posterior_skills.approximation.api.fit import fit_affine_posterior as fit_affine_posterior
from posterior_skills.approximation.api.fit import fit_posterior as fit_posterior
from posterior_skills.approximation.api.model_file import read_model as read_model
from posterior_skills.approximation.api.sample import sample_posterior as sample_posterior
from posterior_skills.composition.api import SchematizedPosterior as SchematizedPosterior
from posterior_skills.composition.api import adapt as adapt
from posterior_skills.composition.api import join_independent as join_independent
from posterior_skills.composition.receipt import AdaptationReceipt as AdaptationReceipt
from posterior_skills.composition.schema import PosteriorSchema as PosteriorSchema
from posterior_skills.errors import SkillError as SkillError
from posterior_skills.hvis.api import StreamingHvis as StreamingHvis
from posterior_skills.hvis.api import htsne as htsne
from posterior_skills.hvis.fitting import fit_mixture as fit_mixture
from posterior_skills.hvis.model_json import as_mixture as as_mixture
from posterior_skills.hvis.model_json import mixture_to_json as mixture_to_json
from posterior_skills.hvis.placement import place_in_atlas as place_in_atlas
from posterior_skills.io.documents import save_posterior as save_posterior
from posterior_skills.io.load import load_posterior as load_posterior
from posterior_skills.io.samplers.read import read_results_file as read_results_file
from posterior_skills.io.tables.load import load_table as load_table
from posterior_skills.io.tables.table import Table as Table
from posterior_skills.posterior.axes import AxisSpec as AxisSpec
from posterior_skills.posterior.base import Posterior as Posterior
from posterior_skills.posterior.gaussian import GaussianPosterior as GaussianPosterior
from posterior_skills.posterior.samples import SamplePosterior as SamplePosterior
from posterior_skills.summary.api import summarize_results as summarize_results
from posterior_skills.summary.api import summarize_results_file as summarize_results_file
from posterior_skills.summary.result import ResultsSummary as ResultsSummary
from posterior_skills.validation.api import validate as validate

__version__: str
