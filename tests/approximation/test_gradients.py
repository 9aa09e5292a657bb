"""Every hand-written gradient against central differences, in float64."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.affine.descent import AffineMap, train_affine
from posterior_skills.approximation.networks.heads import BinaryHead, ColumnHead, JointHead
from posterior_skills.approximation.networks.network import forward, loss_gradient, start_network
from posterior_skills.approximation.pooling import Lineup, pooling_loss

ROWS = 7


def differences(function, point, step=1e-6):
    slopes = np.empty_like(point)
    for index in np.ndindex(point.shape):
        nudge = np.zeros_like(point)
        nudge[index] = step
        slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
    return slopes


def bins(columns, rng):
    """Narrow, wide and open-ended ones."""
    low = rng.normal(size=(columns, ROWS))
    edges = np.stack([low, low + rng.choice([0.002, 0.5, 3], size=low.shape)])
    edges[0, 0, 0], edges[1, -1, 1] = -300, 300
    return edges


CASES = {
    "one normal": (JointHead(1, 1), lambda rng: rng.normal(size=(1, ROWS))),
    "mixture": (JointHead(4, 3), lambda rng: rng.normal(size=(4, ROWS))),
    "banded": (JointHead(27, 1), lambda rng: rng.normal(size=(27, ROWS))),
    "one logistic": (ColumnHead(3, 1), lambda rng: bins(3, rng)),
    "logistic mixtures": (ColumnHead(3, 2), lambda rng: bins(3, rng)),
    "repeated trials": (ColumnHead(1, 3), lambda rng: bins(4, rng)),
    "classifier": (BinaryHead(), lambda rng: rng.choice([-1.0, 1.0], size=(1, ROWS))),
}


@pytest.mark.parametrize("case", CASES)
def test_network_and_head_gradients_match_finite_differences(case):
    rng = np.random.default_rng(0)
    head, make_targets = CASES[case]
    inputs, targets = rng.normal(size=(2, ROWS)), make_targets(rng)
    layers = [0.3 * rng.normal(size=shape) for shape in ((4, 3), (3, 5), (head.size, 6))]
    for depth, gradient in enumerate(loss_gradient(layers, head, inputs, targets)):

        def loss(layer, depth=depth):
            changed = [*layers[:depth], layer, *layers[depth + 1 :]]
            return -head.evaluate(forward(changed, inputs)[0], targets)[0].mean()

        expected = differences(loss, layers[depth])
        np.testing.assert_allclose(gradient, expected, atol=2e-5 * max(1, np.abs(expected).max()))


def test_pooling_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    ratios = 3 * rng.normal(size=(3, 20, 9))
    lineup = Lineup(np.zeros((20, 1, 9)), *rng.normal(size=(2, 20, 9)), ratios - ratios[..., :1])
    powers = np.array([0.2, 0.7, 0.4])
    expected = differences(lambda point: pooling_loss(lineup, point)[0], powers)
    np.testing.assert_allclose(pooling_loss(lineup, powers)[1], expected, rtol=1e-6)


def test_an_affine_step_follows_the_gradient_of_d_times_the_loss():
    rng = np.random.default_rng(2)
    theta, x, start = rng.normal(size=(30, 2)), rng.normal(size=(30, 3)), rng.normal(size=(2, 4))
    fit = train_affine(theta, x, 0.01, 1, AffineMap(start[:, :-1], start[:, -1]))
    expected = differences(lambda matrix: 2 * AffineMap(matrix[:, :-1], matrix[:, -1]).loss(theta, x), start)
    np.testing.assert_allclose((start - fit.after.matrix) / 0.01, expected, atol=1e-7)
    assert fit.history[-1] == (1, pytest.approx(fit.loss_after))


def test_a_joint_network_and_its_mixture_have_scipys_density():
    rng = np.random.default_rng(3)
    inputs, values = rng.normal(size=(2, 2, 200)).astype(np.float32)
    network = start_network(JointHead(2, 3), inputs, values + inputs + values[:1], (8,), rng)
    network.layers[-1][:] = 0.2 * rng.normal(size=network.layers[-1].shape)
    mixture = network.mixtures(inputs[:, :1])[0]
    covariances = mixture.covariances
    parts = zip(np.exp(mixture.log_weights), mixture.means, covariances, strict=True)
    expected = np.log(
        sum(weight * stats.multivariate_normal(mean, cov).pdf(values.T) for weight, mean, cov in parts)
    )
    np.testing.assert_allclose(mixture.log_density(values), expected, rtol=1e-4)
    np.testing.assert_allclose(network.log_density(inputs[:, :1].repeat(200, 1), values), expected, rtol=1e-4)


def test_a_bin_has_the_logistic_probability():
    edges = bins(1, np.random.default_rng(4))
    found = ColumnHead(1, 1).evaluate(np.array([[0.3], [0.0]]).repeat(ROWS, 1), edges)[0]
    np.testing.assert_allclose(
        np.exp(found), np.diff(stats.logistic(0.3).cdf(edges[:, 0]), axis=0)[0], rtol=1e-4
    )
