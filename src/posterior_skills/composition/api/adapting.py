"""Adapting any posterior."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from posterior_skills.composition.adapt.adaptation import apply_maps, bounds_notices
from posterior_skills.composition.adapt.declaration import Declaration, declare
from posterior_skills.composition.adapt.gaussian import require_known_model
from posterior_skills.composition.adapt.matching import (
    TargetEntry,
    entry_names,
    positional_maps,
    target_maps,
    unchanged_maps,
)
from posterior_skills.composition.adapt.naming import RenamedLookup, Renaming, positional_match
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.composition.api.entries import as_request_field, read_declarations, read_target
from posterior_skills.composition.api.inputs import as_names, is_read_from_file, load_input
from posterior_skills.composition.api.requests import AdaptRequest
from posterior_skills.composition.report import with_notices
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.documents import bare_gaussian
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior


def adapt_posterior(
    posterior: Any,
    to: Any = None,
    *,
    source: Any = None,
    rename: Mapping[str, str] | Iterable[str] | None = None,
    parameters: str | Iterable[str] | None = None,
    derive: str | Iterable[str] | Mapping[str, str] | None = None,
    reweight: str | Iterable[str] | None = None,
    transformation_model: str | None = None,
    convert_units: bool = False,
    to_gaussian: bool = False,
    burn_in: float | str = "auto",
    column_roles: str | Mapping[str, str] | None = None,
    format: str | None = None,
) -> AnyPosterior:
    """Select, rename and derive a posterior's axes, change their space or unit, or reweight it.

    The steps are `source` and `rename`, `derive`, `reweight`, `parameters`, `to` and `to_gaussian`. Where an
    axis is named, a short name, a whole vector (``"theta"``) or a pattern (``"theta*"``) will do.

    Parameters
    ----------
    posterior
        Anything that `load_posterior` takes. It is not changed.
    to
        The target: a `PosteriorSchema`, `AxisSpec` objects, names, ``{"axes": [...]}`` or its list (also as
        JSON text), or the path of a JSON file. Axes that it leaves out are marginalised. A bare name keeps
        the axis's unit and space. Axes that had no names take, in order, those of a target of their length.
    source
        What some of the posterior's axes mean, in the same forms. It changes no numbers. If the posterior
        is only a ``mean`` and a ``cov``, it names them all, in order.
    rename
        New names by old name, or a list of ``"OLD=NEW"``.
    parameters
        The axes to keep, by their old or new names. A derived one that no expression uses is kept too.
    derive
        Further axes, as ``"NAME = EXPR"``, a list of such, or a dict of expressions by name.
    reweight
        A log weight, or several to add up: a further log likelihood, or a new log prior less the old. One
        that is a condition keeps the draws that satisfy it.
    transformation_model
        ``"joint_log_normal"``, which a Gaussian needs to go between linear and log space. Draws need none.
    convert_units
        Convert units that differ, instead of refusing.
    to_gaussian
        Reduce draws to a Gaussian, and measure what that loses.
    burn_in
        ``"auto"``, the steps to cut from each chain, or a fraction below 1.
    column_roles
        What a table's columns are, as for `load_posterior`.
    format
        The format of the posterior's files, if it is not to be told from them.

    Returns
    -------
    Posterior
        Read its ``trust`` and ``warnings`` before using its numbers. `save_posterior` writes it.

    Examples
    --------
    >>> draws = {"sfh--tau": [1.0, 10.0, 100.0], "mass": [3.0, 2.0, 4.0]}
    >>> adapt_posterior(draws, to=[{"name": "tau", "space": "log10"}]).samples.ravel()
    array([0., 1., 2.])
    """
    if isinstance(rename, Mapping):
        rename = [f"{old}={new}" for old, new in rename.items()]
    if isinstance(derive, Mapping):
        from posterior_skills.posterior.expressions.definitions import expression_list

        derive = expression_list(derive)
    request = python_request(
        AdaptRequest,
        "adapt.input",
        posterior=posterior,
        to=as_request_field(to, "to"),
        source=as_request_field(source, "source"),
        rename=as_names(rename),
        parameters=as_names(parameters),
        derive=as_names(derive),
        reweight=as_names(reweight),
        transformation_model=transformation_model,
        convert_units=convert_units,
        to_gaussian=to_gaussian,
        burn_in=burn_in,
        column_roles=column_roles,
        format=format,
    )
    return run_adapt(request)


def run_adapt(request: AdaptRequest) -> AnyPosterior:
    """The posterior that a checked request asks for."""
    _require_some_change(request)
    require_known_model(request.transformation_model)
    declarations = [] if request.source is None else read_declarations(request.source)
    target = None if request.to is None else read_target(request.to)
    renamings = [Renaming(*pair.split("=", 1)) for pair in request.rename or ()]
    posterior: Any
    posterior, input_names, derived = _prepared(request, declarations, renamings)
    columns = list(range(len(posterior.axes)))
    if request.parameters is not None:
        lookup = RenamedLookup(input_names, posterior.names, ignore_case=True)
        columns = list(dict.fromkeys([*lookup.select(request.parameters), *derived]))
    maps, by_position = _maps(posterior.axes, columns, target, request.convert_units)
    notices = [*by_position, *_model_notices(posterior, request.transformation_model)]
    if unused := [
        posterior.names[column] for column in derived if all(each.column != column for each in maps)
    ]:
        notices.append(
            Notice("option_unused", f"The target leaves out {listing(unused)}.", "Add it to --to.")
        )
    may_overwrite = is_read_from_file(request.posterior)
    posterior, _ = apply_maps(posterior, maps, request.transformation_model, may_overwrite)
    if target is not None:
        notices += bounds_notices(posterior, maps)
    if request.to_gaussian:
        from posterior_skills.composition.adapt.reduction import to_gaussian

        posterior = to_gaussian(posterior)
    return with_notices(posterior, notices)


def _prepared(
    request: AdaptRequest, declarations: list[Declaration], renamings: list[Renaming]
) -> tuple[AnyPosterior, list[str], list[int]]:
    """The posterior before any axis is selected, its names as it was read, and its `Evaluated` columns."""
    source = request.posterior
    if declarations:
        source = bare_gaussian(source, [each.name for each in declarations]) or source
    posterior = load_input(source, request.burn_in, request.format, request.column_roles)
    if not (request.derive or request.reweight):
        return declare(posterior, declarations, renamings), posterior.names, []
    from posterior_skills.composition.api.expressions import with_expressions

    result, derived = with_expressions(posterior, request, declarations, renamings)
    return result, posterior.names, derived


def _maps(
    axes: Sequence[AxisSpec], columns: list[int], target: list[TargetEntry] | None, convert_units: bool
) -> tuple[list[AxisMap], list[Notice]]:
    """The map that builds each axis of the result, and a warning if they were matched by position."""
    if target is None:
        return unchanged_maps(axes, columns), []
    names = [axes[column].name for column in columns]
    if warning := positional_match(names, entry_names(target)):
        return positional_maps(axes, columns, target, convert_units), [warning]
    return target_maps(axes, columns, target, convert_units), []


def _require_some_change(request: AdaptRequest) -> None:
    has_schema = request.to is not None or request.source is not None
    has_names = bool(request.rename or request.parameters or request.column_roles)
    has_expressions = bool(request.derive or request.reweight)
    if not (has_schema or has_names or has_expressions or request.to_gaussian or request.burn_in != "auto"):
        hint = """Give the target schema, as in --to '{"axes": [{"name": "rate", "space": "log"}]}'."""
        raise InputError("invalid_request", "The request does not say what to adapt to.", hint)


def _model_notices(posterior: AnyPosterior, model: str | None) -> Iterable[Notice]:
    if model is not None and isinstance(posterior, SamplePosterior):
        message = f"The transformation model {model} was not used: each draw is transformed exactly."
        yield Notice("model_not_needed", message, "Leave it out when adapting draws.")
