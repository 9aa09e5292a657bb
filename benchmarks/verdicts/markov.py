"""Run emcee and nutpie's NUTS, and save each run in the ways that their manuals show.

A runner yields the name, the path and the assessment of each form that it saved.
"""

import emcee
import numpy as np
import nutpie
import pandas as pd
from convergence import assess_ensemble, assess_nuts, autocorrelation_times
from nutpie.compiled_pyfunc import from_pyfunc

COMPLEX_STEP = 1e-20
CHAINS = 4


def starting_points(target, start, count, rng):
    """Draws from the `posterior` or the `prior`, or a tight `ball` four widths from the mean."""
    if start == "posterior":
        return target.exact_draws(rng, count)
    if start == "prior":
        return target.from_unit_cube(rng.random((count, target.size)))
    centre = np.minimum(target.mean + 4 * target.std, target.from_unit_cube(0.95))
    return centre + 1e-4 * target.std * rng.normal(size=(count, target.size))


def run_emcee(target, folder, seed, *, steps, start):
    walkers = max(16, 3 * target.size + 2)
    first = starting_points(target, start, walkers, np.random.default_rng(seed))
    sampler = emcee.EnsembleSampler(walkers, target.size, target.log_posterior, vectorize=True)
    sampler.run_mcmc(emcee.State(first, random_state=np.random.RandomState(seed).get_state()), steps)

    # The burn-in and the thinning of emcee's tutorial on saving, limited so that a short run keeps some rows.
    times = autocorrelation_times(sampler.get_chain())
    discard = int(min(2 * times.max(), steps / 2))
    thin = int(np.clip(times.min() / 2, 1, steps / 10))
    whole = assess_ensemble(target, sampler.get_chain(), discard)
    yield "HDF backend", _write_backend(sampler, folder / "backend.h5"), whole

    selections = {"whole": {}, "discard": {"discard": discard}, "thin": {"discard": discard, "thin": thin}}
    for label, selection in selections.items():
        chain, flat = sampler.get_chain(**selection), sampler.get_chain(flat=True, **selection)
        assessment = assess_ensemble(target, chain) if selection else whole
        yield f"3-D npy, {label}", _write_array(chain, folder / f"chain_{label}.npy"), assessment
        yield f"flat npy, {label}", _write_array(flat, folder / f"flat_{label}.npy"), assessment
        path = folder / f"table_{label}.csv"
        table = np.column_stack([flat, sampler.get_log_prob(flat=True, **selection)])
        np.savetxt(path, table, "%.8g", ",", header=",".join([*target.names, "log_prob"]), comments="")
        yield f"flat CSV, {label}", path, assessment


def _write_backend(sampler, path):
    """Let emcee lay out its file, and fill it at once: opening it at each step costs more than sampling."""
    backend = emcee.backends.HDFBackend(path)
    backend.reset(sampler.nwalkers, sampler.ndim)
    backend.grow(sampler.iteration, None)
    backend.save_step(sampler.get_last_sample(), np.zeros(sampler.nwalkers))
    with backend.open("a") as file:
        group = file[backend.name]
        group["chain"][:] = sampler.get_chain()
        group["log_prob"][:] = sampler.get_log_prob()
        group["accepted"][:] = sampler.backend.accepted
        group.attrs["iteration"] = sampler.iteration
    return path


def _write_array(array, path):
    np.save(path, array)
    return path


def run_nuts(target, folder, seed, *, tune, draws, start):
    model = _nuts_model(target, start)
    trace = nutpie.sample(
        model, draws=draws, tune=tune, chains=CHAINS, cores=1, seed=seed, progress_bar=False
    )
    chains = np.stack([trace.posterior[name] for name in target.names], axis=-1)
    assessment = assess_nuts(target, chains, int(trace.sample_stats["diverging"].sum()))
    flat = chains.reshape(-1, target.size)

    trace.to_netcdf(str(folder / "trace.nc"))
    yield "netCDF", folder / "trace.nc", assessment
    yield "grouped npy", _write_array(chains, folder / "grouped.npy"), assessment
    yield "flat npy", _write_array(flat, folder / "flat.npy"), assessment
    trace.posterior.to_dataframe().to_csv(folder / "frame.csv")
    yield "frame with chain and draw", folder / "frame.csv", assessment
    pd.DataFrame(flat, columns=target.names).to_csv(folder / "plain.csv")
    yield "frame without chains", folder / "plain.csv", assessment


def _nuts_model(target, start):
    """Positive parameters are sampled as their logarithms, as a modelling language would arrange."""
    positive = bool((target.low == 0).all())
    steps = 1j * COMPLEX_STEP * np.eye(target.size)

    def value_and_gradient(position):
        points = position + steps
        with np.errstate(all="ignore"):
            if positive:
                values = target.log_density(np.exp(points)) + points.sum(axis=-1)
            else:
                values = target.log_density(points)
            return values[0].real, values.imag / COMPLEX_STEP

    def parameters(position):
        values = np.exp(position) if positive else position
        return {name: np.array(value) for name, value in zip(target.names, values, strict=True)}

    def initial_position(seed):
        point = starting_points(target, start, 1, np.random.default_rng(seed))[0]
        return np.log(point) if positive else point

    return from_pyfunc(
        target.size,
        lambda: value_and_gradient,
        lambda *seeds: parameters,
        [np.dtype(float)] * target.size,
        [()] * target.size,
        target.names,
        make_initial_point_fn=initial_position,
    )
