"""GetDist, CosmoMC and MontePython chains: weight, minus log posterior, then the parameters."""

import re
from dataclasses import replace
from pathlib import Path

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.paths import sidecar
from posterior_skills.io.samplers.sidecars import described_axes, sidecar_text
from posterior_skills.io.samplers.text import NumericText, read_numeric_text
from posterior_skills.io.samplers.weights import checked_weights, cooled, describe_weights
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.names import SECTION_MARK
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.declared import SCALE_IN_LABEL
from posterior_skills.stats.nested import look_nested

# GetDist's names for draws that are no Markov chain.
STATED_SAMPLINGS = {"nested": Sampling.NESTED, "uncorrelated": Sampling.INDEPENDENT}

_PROPERTY = re.compile(r"^\s*(\w+)\s*=\s*(\S+)", re.MULTILINE)
_MONTEPYTHON_NAME = re.compile(r".*__\d+\.txt(\.gz)?")


def read(path: Path) -> SamplePosterior:
    """The run in one chain file."""
    rows = read_numeric_text(path)
    run = _without_cosmosis_bookkeeping(weighted_rows(rows, path))
    properties = _properties(path)
    updates = [comment.row for comment in rows.comments if "update proposal" in comment.text]
    is_montepython = bool(updates or _MONTEPYTHON_NAME.fullmatch(path.name))
    sampling = STATED_SAMPLINGS.get(properties.get("sampler", ""), run.sampling)
    notices = [*run.notices, *(_scaled(run.axes) if is_montepython else ())]
    if sidecar(path, ".paramnames") is None:
        message = (
            "The first two columns were taken as weight and minus log posterior, as GetDist writes them."
        )
        notices.append(Notice("assumed_format", message, "If they are parameters, give the format 'table'."))
    origin = replace(
        run.origin,
        sampler="montepython" if is_montepython else sampling.value,
        # A fixed parameter may go without a star, but then its range is missing or has equal ends.
        marks_derived=all(axis.derived or axis.bounds != UNBOUNDED for axis in run.axes),
        warmed_up=properties.get("burn_removed", "").startswith(("t", ".t")),
        adaptation_rows=(updates[-1],) if updates and sampling is Sampling.MCMC else (),
    )
    run = replace(run, sampling=sampling, origin=origin, notices=tuple(notices))
    return cooled(run, to_number(properties.get("temperature", "1")), str(path))


def weighted_rows(rows: NumericText, path: Path, stems: list[str] | None = None) -> SamplePosterior:
    """Rows in GetDist's layout, which nested samplers write too."""
    if rows.values.shape[1] < 3:
        message = f"{path} has {rows.values.shape[1]} columns: too few for weight, posterior and a parameter."
        raise InputError("no_parameters", message, "If every column is a parameter, give the format 'table'.")
    axes, notices = described_axes(path, rows.values.shape[1] - 2, stems)
    weights, logpost = checked_weights(rows.values[:, 0], str(path)), -rows.values[:, 1]
    return SamplePosterior(
        sampling=Sampling.NESTED if look_nested(weights, logpost) else Sampling.MCMC,
        axes=axes,
        samples=rows.values[:, 2:],
        weights=weights,
        logpost=logpost,
        notices=(*rows.notices, *notices),
        origin=Origin(format="getdist", sampler="mcmc", weighting=describe_weights(weights)),
    )


def _without_cosmosis_bookkeeping(run: SamplePosterior) -> SamplePosterior:
    """In this layout CosmoSIS lists its log prior among the parameters, whose names all have a section."""
    kept = [index for index, name in enumerate(run.names) if SECTION_MARK in name]
    others = {name for name in run.names if SECTION_MARK not in name}
    if not kept or not others or not others <= {"prior", "like", "post"}:
        return run
    return replace(run, axes=tuple(run.axes[index] for index in kept), samples=run.samples[:, kept])


def _properties(path: Path) -> dict[str, str]:
    file = sidecar(path, ".properties.ini")
    return dict(_PROPERTY.findall(sidecar_text(file).lower())) if file else {}


def _scaled(axes: tuple[AxisSpec, ...]) -> list[Notice]:
    scaled = [
        f"{axis.name} ({found[0]})" for axis in axes if (found := SCALE_IN_LABEL.match(axis.label or ""))
    ]
    message = (
        f"MontePython stores these in scaled form, with the factor only in the label: {listing(scaled)}."
    )
    hint = "Quote `constraint`, which includes the factor. The other numbers are as stored."
    return [Notice("scaled_values", message, hint)] if scaled else []
