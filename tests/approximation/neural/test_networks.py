"""Every hand-written gradient against central differences, and the densities against SciPy's."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.neural.heads import (
    BinnedLogisticHead,
    ClassifierHead,
    GaussianMixtureHead,
    MultinomialHead,
)
from posterior_skills.approximation.neural.network import forward, initial_network, loss_gradient
from posterior_skills.approximation.neural.powers import ContrastiveSets, fit_powers, power_loss
from posterior_skills.approximation.neural.regression import ridge

COUNT = 7


def bins(columns, rng):
    """Narrow, wide and open-ended ones."""
    low = rng.normal(size=(columns, COUNT))
    edges = np.stack([low, low + rng.choice([0.002, 0.5, 3], size=low.shape)])
    edges[0, 0, 0], edges[1, -1, 1] = -300, 300
    return edges


CASES = {
    "one normal": (GaussianMixtureHead(1, 1), lambda rng: rng.normal(size=(1, COUNT))),
    "mixture": (GaussianMixtureHead(4, 3), lambda rng: rng.normal(size=(4, COUNT))),
    "banded": (GaussianMixtureHead(27, 1), lambda rng: rng.normal(size=(27, COUNT))),
    "one logistic": (BinnedLogisticHead(3, 1), lambda rng: bins(3, rng)),
    "logistic mixtures": (BinnedLogisticHead(3, 2), lambda rng: bins(3, rng)),
    "repeated trials": (BinnedLogisticHead(1, 3), lambda rng: bins(4, rng)),
    "counts": (MultinomialHead(5), lambda rng: rng.poisson(3, (5, COUNT)).astype(float)),
    "classifier": (ClassifierHead(), lambda rng: rng.choice([-1.0, 1.0], size=(1, COUNT))),
}


@pytest.mark.parametrize("case", CASES)
def test_network_and_head_gradients_match_finite_differences(case, differences, rng):
    head, make_targets = CASES[case]
    inputs, targets = rng.normal(size=(2, COUNT)), make_targets(rng)
    layers = [0.3 * rng.normal(size=shape) for shape in ((4, 3), (3, 5), (head.size, 6))]
    for depth, gradient in enumerate(loss_gradient(layers, head, inputs, targets)):

        def loss(layer, depth=depth):
            changed = [*layers[:depth], layer, *layers[depth + 1 :]]
            return -head.evaluate(forward(changed, inputs).outputs, targets).log_density.mean()

        expected = differences(loss, layers[depth])
        np.testing.assert_allclose(gradient, expected, atol=5e-5 * max(1, np.abs(expected).max()))


def test_a_gaussian_network_and_its_mixture_have_scipys_density(rng):
    inputs, values = rng.normal(size=(2, 2, 200)).astype(np.float32)
    network = initial_network(GaussianMixtureHead(2, 3), inputs, values + inputs + values[:1], (8,), rng)
    network.layers[-1][:] = 0.2 * rng.normal(size=network.layers[-1].shape)
    mixture = network.mixtures(inputs[:, :1])[0].astype(np.float64)
    components = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    expected = np.log(
        sum(weight * stats.multivariate_normal(mean, cov).pdf(values.T) for weight, mean, cov in components)
    )
    np.testing.assert_allclose(mixture.log_density(values), expected, rtol=1e-4)
    np.testing.assert_allclose(
        network.log_density(inputs[:, :1].repeat(200, 1), values), expected, rtol=1e-4, atol=1e-5
    )


def test_a_bin_has_the_logistic_probability(rng):
    edges = bins(1, rng)
    found = BinnedLogisticHead(1, 1).evaluate(np.array([[0.3], [0.0]]).repeat(COUNT, 1), edges).log_density
    np.testing.assert_allclose(
        np.exp(found), np.diff(stats.logistic(0.3).cdf(edges[:, 0]), axis=0)[0], rtol=1e-4
    )


def test_ridge_residuals_are_those_of_leaving_each_simulation_out(rng):
    inputs = rng.normal(size=(2, 40))
    values = np.array([[2.0, -1.0]]) @ inputs + 3 + 1e-3 * rng.normal(size=(1, 40))
    coefficients, residuals = ridge(inputs, values)
    np.testing.assert_allclose(coefficients, [[2, -1, 3]], atol=2e-3)
    design = np.vstack([inputs, np.ones(40)]).T
    without_first = np.linalg.lstsq(design[1:], values[0, 1:])[0]
    assert residuals[0, 0] == pytest.approx(values[0, 0] - design[0] @ without_first, abs=1e-5)


def test_the_gradient_in_the_powers_matches_finite_differences(differences, rng):
    ratios = 3 * rng.normal(size=(3, 20, 9))
    sets = ContrastiveSets(np.zeros((20, 1, 9)), *rng.normal(size=(2, 20, 9)), ratios - ratios[..., :1])
    powers = np.array([0.2, 0.7, 0.4])
    expected = differences(lambda point: power_loss(sets, point).value, powers)
    np.testing.assert_allclose(power_loss(sets, powers).gradient, expected, rtol=1e-6)


def test_one_wild_simulation_does_not_cost_the_best_expert_its_power(rng):
    points = rng.normal(size=(1500, 1, 64))
    points[..., 0] *= 0.5
    exact = -1.5 * points[:, 0] ** 2
    exact[0, 0] = -300
    ratios, flat = np.stack([-np.abs(points[:, 0]), exact]), np.zeros((1500, 64))
    assert fit_powers(ContrastiveSets(points, flat, flat, ratios - ratios[..., :1]))[1] > 0.65
