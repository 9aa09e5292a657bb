"""Stan CSV files, from any of CmdStan's methods or from RStan."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.samplers.approximate import approximate_draws
from posterior_skills.io.samplers.statistics import judge_frozen_chains
from posterior_skills.io.samplers.text import NumericText, read_numeric_text
from posterior_skills.io.tables.table import Table, require_unique
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, doubtful

_SETTING = re.compile(r"\s*(\w+)\s*=\s*(\S*)")
_INDICES = re.compile(r"(?:\.\d+)+")
_APPROXIMATE = ("variational", "pathfinder", "laplace")
_SAMPLINGS = {"optimize": Sampling.POINTS} | dict.fromkeys(_APPROXIMATE, Sampling.INDEPENDENT)


def read(path: Path) -> SamplePosterior:
    """The run in one output file."""
    rows = read_numeric_text(path, ",", has_header=True)
    _refuse_diagnostic_file(rows, path)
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
    divergent = _divergent(table)
    is_fixed = settings.get("algorithm", settings.get("sampler_t")) == "fixed_param"
    run = SamplePosterior(
        sampling=_SAMPLINGS.get(method, Sampling.MCMC),
        axes=tuple(AxisSpec(_bracketed(name)) for name in names),
        samples=table.matrix(names),
        divergent=None if divergent is None else divergent > 0,
        notices=(*rows.notices, *_unfinished(method, table, settings, path)),
        provenance=Provenance(trust=_trust(method, is_fixed, table, path)),
        origin=Origin(
            format="cmdstan",
            sampler="fixed_param" if is_fixed else _sampler(method, settings),
            warmed_up=True,
            warmup_rows=warmup,
            divergences=None if divergent is None else int(np.count_nonzero(divergent > 0)),
        ),
    )
    return _with_missing_values_derived(run)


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
    if marker:  # At row 0 it says nothing of saved warm-up, so the settings decide.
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


def _trust(method: str, is_fixed: bool, table: Table, path: Path) -> Trust | None:
    if method in _APPROXIMATE:
        return approximate_draws(f"the approximation of Stan's {method} method")
    lp = table.columns.get("lp__")
    if is_fixed or (method == "sample" and lp is not None and len(lp) > 1 and not lp.any()):
        message = "The model has no sampled parameters, so these draws are simulations and not a posterior."
        return doubtful("fixed_parameters", message, "Read the results as generated quantities.")
    return judge_frozen_chains(
        None,
        log_density=lp,
        acceptance=table.columns.get("accept_stat__"),
        divergent=_divergent(table),
        name=f"The chain in {path.name}",
    )


def _divergent(table: Table) -> Floats | None:
    return table.columns.get("divergent__", table.columns.get("n_divergent__"))


def _unfinished(method: str, table: Table, settings: dict[str, str], path: Path) -> list[Notice]:
    expected = math.ceil((_count(settings, "num_samples") or 0) / (_count(settings, "thin") or 1))
    if method != "sample" or len(table) >= expected:
        return []
    message = f"{path.name} has {len(table)} of the {expected} draws that were asked for."
    return [Notice("unfinished_run", message, "If Stan is still running, run again when it ends.")]


def _refuse_diagnostic_file(rows: NumericText, path: Path) -> None:
    """A sampler's has each position, then its momentum and its gradient; ADVI's has the objective."""
    names = [name for name in rows.header if not name.endswith("__")]
    positions = names[: len(names) // 3]
    if positions and names == [prefix + name for prefix in ("", "p_", "g_") for name in positions]:
        content = "positions on the unconstrained scale, momenta and gradients"
    elif any(
        "time_in_seconds,ELBO" in line for line in (",".join(rows.header), *(c.text for c in rows.comments))
    ):
        content = "the progress of the optimiser"
    else:
        return
    message = f"{path} is Stan's diagnostic file: it holds {content}, and not the parameters."
    raise InputError("no_posterior_sample", message, "Give the run's output file.")


def _with_missing_values_derived(run: SamplePosterior) -> SamplePosterior:
    """The file does not mark generated quantities, but only those can be other than finite."""
    finite = np.asarray(np.isfinite(run.samples).all(axis=0))
    if finite.all():
        return run
    return replace(
        run, axes=tuple(replace(a, derived=not ok) for a, ok in zip(run.axes, finite, strict=True))
    )
