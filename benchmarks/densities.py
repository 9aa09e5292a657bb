"""The error of 1-D densities and HDIs, beside GetDist and ArviZ, on laws that are known exactly."""

import arviz
import getdist
import numpy as np
from scipy import optimize, stats
from timing import print_table

from posterior_skills import summarize_results

LAWS = {
    "normal": stats.norm(),
    "gamma(3)": stats.gamma(3),
    "exponential": stats.expon(),
    "Student t(3)": stats.t(3),
    "log-normal": stats.lognorm(1),
    "beta(1, 1.8)": stats.beta(1, 1.8),
}
REPEATS = 20


def errors(law, size, seed):
    x = law.rvs(size, random_state=np.random.default_rng(seed))
    bounds = [end if np.isfinite(end) else None for end in law.support()]
    ours = summarize_results({"x": x}, bounds={"x": bounds}, burn_in=0, pdf_bins_1d=1000)
    theirs = getdist.MCSamples(samples=x[:, None], names=["x"], ranges={"x": bounds}).get1DDensity("x")
    theirs.normalize()
    grid = np.linspace(*law.ppf([0.005, 0.995]), 500)
    curves = (ours.pdf_1d["x"]["grid"], ours.pdf_1d["x"]["kde_pdf"]), (theirs.x, theirs.P)
    absolute = [np.trapezoid(np.abs(np.interp(grid, *curve) - law.pdf(grid)), grid) for curve in curves]
    start = optimize.minimize_scalar(
        lambda p: np.ptp(law.ppf([p, p + 0.68])), bounds=(0, 0.32), options={"xatol": 1e-9}
    ).x
    exact, regions = law.ppf([start, start + 0.68]), ours.hdi_intervals["x"]
    ends = (regions[0][0], regions[-1][1]), arviz.hdi(x, 0.68)
    return *absolute, *(100 * np.abs(np.subtract(each, exact)).max() / np.ptp(exact) for each in ends)


if __name__ == "__main__":
    getdist.chains.print_load_details = False
    print_table(
        "Integrated absolute error of the density, and worst end of the 68% HDI in % of its width; mean "
        f"of {REPEATS}",
        ["Law", "Draws", "Density, ours", "GetDist", "HDI, ours", "ArviZ"],
        [
            (name, size, *np.mean([errors(law, size, seed) for seed in range(REPEATS)], axis=0))
            for name, law in LAWS.items()
            for size in (1000, 20_000)
        ],
    )
