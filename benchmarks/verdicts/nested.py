"""Run dynesty, UltraNest and nautilus, and save each run in the ways that their manuals show.

A runner yields the name, the path and the assessment of each form that it saved. A run that reaches its
limit of likelihood calls is saved as it stands, and has not converged.

To save time, dynesty runs without its bootstrap, UltraNest without improvement loops, and nautilus with one
network and few live points. With these settings all three tend to lose the neck of the funnel while meeting
their own criteria. Such a run counts against the verdict like any other.
"""

import logging

import dynesty
import nautilus
import numpy as np
import ultranest
from convergence import assess_nested, assess_resampled
from ultranest.mlfriends import MLFriends, RobustEllipsoidRegion

MAX_MLFRIENDS_SIZE = 5  # In more dimensions, UltraNest's default region needs too many calls for this trial.


def run_dynesty(target, folder, seed, *, live, calls=60_000):
    rng = np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(
        target.log_density, target.from_unit_cube, target.size, live, sample="unif", bootstrap=0, rstate=rng
    )
    sampler.run_nested(maxcall=calls, print_progress=False)
    results, finished = sampler.results, sampler.ncall < calls
    weights = results.importance_weights()
    weighted = assess_nested(target, results.samples, weights, finished)

    arrays = {key: results[key] for key in ("samples", "logwt", "logl", "logvol", "logz", "logzerr")}
    np.savez(folder / "results.npz", **arrays)
    yield "arrays with logwt", folder / "results.npz", weighted
    np.savez(folder / "weighted.npz", samples=results.samples, importance_weights=weights)
    yield "importance_weights", folder / "weighted.npz", weighted
    _write_csv(folder / "table.csv", [*target.names, "weight"], results.samples, weights)
    yield "CSV with weight", folder / "table.csv", weighted
    equal = results.samples_equal(rstate=rng)
    np.save(folder / "equal.npy", equal)
    yield "samples_equal", folder / "equal.npy", assess_resampled(target, equal, finished)


def run_ultranest(target, folder, seed, *, live, calls=300_000):
    np.random.seed(seed)  # noqa: NPY002 (UltraNest draws from the global generator.)
    logging.getLogger("ultranest").handlers = [logging.NullHandler()]
    output = folder / "output"
    sampler = ultranest.ReactiveNestedSampler(
        target.names,
        target.log_density,
        target.from_unit_cube,
        log_dir=str(output),
        resume="overwrite",
        vectorized=True,
    )
    results = sampler.run(
        min_num_live_points=live,
        max_ncalls=calls,
        max_num_improvement_loops=0,
        region_class=MLFriends if target.size <= MAX_MLFRIENDS_SIZE else RobustEllipsoidRegion,
        show_status=False,
        viz_callback=False,
    )
    sampler.pointstore.close()
    finished, saved = results["ncall"] < calls, results["weighted_samples"]
    weighted = assess_nested(target, saved["points"], saved["weights"], finished)

    yield "folder", output, weighted
    yield "weighted_post.txt", output / "chains" / "weighted_post.txt", weighted
    path = output / "chains" / "equal_weighted_post.txt"
    yield path.name, path, assess_resampled(target, np.loadtxt(path, skiprows=1), finished)


def run_nautilus(target, folder, seed, *, live, ess, calls=60_000, discard_exploration=False):
    sampler = nautilus.Sampler(
        target.from_unit_cube,
        target.log_density,
        target.size,
        n_live=live,
        n_networks=1,
        vectorized=True,
        seed=seed,
    )
    finished = sampler.run(n_eff=ess, n_like_max=calls, discard_exploration=discard_exploration)
    points, log_w, log_l = sampler.posterior()
    weighted = assess_nested(target, points, np.exp(log_w), finished)

    sampler.write(folder / "checkpoint.hdf5", overwrite=True)
    yield "HDF5", folder / "checkpoint.hdf5", weighted
    np.savez(folder / "posterior.npz", points=points, log_w=log_w, log_l=log_l)
    yield "points, log_w, log_l", folder / "posterior.npz", weighted
    _write_csv(folder / "table.csv", [*target.names, "log_w", "log_l"], points, log_w, log_l)
    yield "CSV with log_w", folder / "table.csv", weighted
    equal = sampler.posterior(equal_weight=True)[0]
    np.save(folder / "equal.npy", equal)
    yield "equal_weight", folder / "equal.npy", assess_resampled(target, equal, finished)


def _write_csv(path, names, *columns):
    np.savetxt(path, np.column_stack(columns), "%.10g", ",", header=",".join(names), comments="")
