"""Stan CSV files, from any of CmdStan's methods or from RStan."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.runs import with_doubts
from posterior_skills.io.samplers.text import NumericText, read_numeric_text
from posterior_skills.io.tables.table import Table, require_unique
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful

_SETTING = re.compile(r"\s*(\w+)\s*=\s*(\S*)")
_INDICES = re.compile(r"(?:\.\d+)+")
_APPROXIMATE = ("variational", "pathfinder", "laplace")
_SAMPLINGS = {"optimize": Sampling.POINTS} | dict.fromkeys(_APPROXIMATE, Sampling.INDEPENDENT)


def read(path: Path) -> SamplePosterior:
    """The run in one output file."""
    rows = read_numeric_text(path, ",", has_header=True)
    require_unique(rows.header, path)
    # A setting's first mention is the method's own: later ones belong to its parts, as does `iter`.
    matches = (_SETTING.match(comment.text) for comment in reversed(rows.comments))
    settings = {found[1]: found[2].lower() for found in matches if found}
    method = _method(settings, rows)
    warmup = _warmup_rows(settings, rows, path) if method == "sample" else 0
    # Variational output starts with the mean, and an optimiser may list the steps before its answer.
    start = {"variational": 1, "optimize": len(rows.values) - 1}.get(method, warmup)
    table = Table(dict(zip(rows.header, rows.values[start:].T, strict=True)))
    names = [name for name in rows.header if not name.endswith("__")]
    divergent = table.columns.get("divergent__", table.columns.get("n_divergent__"))
    is_fixed = settings.get("algorithm", settings.get("sampler_t")) == "fixed_param"
    run = SamplePosterior(
        sampling=_SAMPLINGS.get(method, Sampling.MCMC),
        axes=tuple(AxisSpec(_bracketed(name)) for name in names),
        samples=table.matrix(names),
        notices=(*rows.notices, *_unfinished(method, table, settings, path)),
        origin=Origin(
            format="cmdstan",
            sampler="fixed_param" if is_fixed else _sampler(method, settings),
            warmed_up=True,
            warmup_rows=warmup,
            divergences=None if divergent is None else int(np.count_nonzero(divergent > 0)),
        ),
    )
    return with_doubts(_with_missing_values_derived(run), *_doubts(method, is_fixed, table))


def _method(settings: dict[str, str], rows: NumericText) -> str:
    method = settings.get("method", "")
    if method in ("sample", "optimize", "generate_quantities", *_APPROXIMATE):
        return method
    if method in ("diagnose", "log_prob"):
        raise InputError(
            "no_posterior_sample", f"Stan's {method} method makes no draws.", "Run the sample method."
        )
    if any("Point Estimate" in comment.text for comment in rows.comments):
        return "optimize"
    return "variational" if "log_g__" in rows.header else "sample"


def _sampler(method: str, settings: dict[str, str]) -> str:
    return settings.get("engine", method) if method == "sample" else method


def _count(settings: dict[str, str], *keys: str) -> int | None:
    return next(
        (int(settings[key]) for key in keys if re.fullmatch(r"[0-9]{1,12}", settings.get(key, ""))), None
    )


def _warmup_rows(settings: dict[str, str], rows: NumericText, path: Path) -> int:
    marker = next((comment.row for comment in rows.comments if "Adaptation terminated" in comment.text), None)
    if marker:
        return marker
    if settings.get("save_warmup") not in ("1", "true") or "fixed_param" in settings.values():
        return 0
    steps, thin = _count(settings, "num_warmup", "warmup"), _count(settings, "thin") or 1
    if steps is None and marker is None:
        message = f"{path} has saved warm-up draws, but does not say how many."
        raise InputError("invalid_metadata", message, "Restore the num_warmup line of its header.")
    return min(math.ceil((steps or 0) / thin), len(rows.values))


def _bracketed(name: str) -> str:
    """Stan's own way to write an element.

    >>> _bracketed("Z.2.1")
    'Z[2,1]'
    """
    return _INDICES.sub(lambda found: f"[{found[0][1:].replace('.', ',')}]", name)


def _doubts(method: str, is_fixed: bool, table: Table) -> list[Trust]:
    doubts = []
    if method in _APPROXIMATE:
        message = f"Stan's {method} method draws from an approximation, which may be far from the posterior."
        doubts.append(doubtful("approximate_draws", message, "Check it against the sample method."))
    lp = table.columns.get("lp__")
    if is_fixed or (method == "sample" and lp is not None and len(lp) > 1 and not lp.any()):
        message = "The model has no sampled parameters, so these draws are simulations and not a posterior."
        doubts.append(doubtful("fixed_parameters", message, "Read the results as generated quantities."))
    return doubts


def _unfinished(method: str, table: Table, settings: dict[str, str], path: Path) -> list[Notice]:
    notices = []
    expected = math.ceil((_count(settings, "num_samples") or 0) / (_count(settings, "thin") or 1))
    if method == "sample" and len(table) < expected:
        message = f"{path.name} has {len(table)} of the {expected} draws that were asked for."
        notices.append(Notice("unfinished_run", message, "If Stan is still running, run again when it ends."))
    return notices


def _with_missing_values_derived(run: SamplePosterior) -> SamplePosterior:
    """The file does not mark generated quantities, but only those can be other than finite."""
    finite = np.asarray(np.isfinite(run.samples).all(axis=0))
    if finite.all():
        return run
    return replace(
        run, axes=tuple(replace(a, derived=not ok) for a, ok in zip(run.axes, finite, strict=True))
    )
