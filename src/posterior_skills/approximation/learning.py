"""Fit the estimator: race several kinds of network, train on with those that help, and pool them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.design import Design
from posterior_skills.approximation.estimator import Estimator, Expert, Role, network_rows
from posterior_skills.approximation.features import Features, View, fit_features
from posterior_skills.approximation.networks.heads import ColumnHead, Head, JointHead
from posterior_skills.approximation.networks.network import start_network
from posterior_skills.approximation.networks.training import Split, Trainer, robust_loss
from posterior_skills.approximation.pooling import fit_powers, line_up

# The network for a series is smaller, because it runs once for each step.
WIDTHS = {"posterior": (56,) * 3, "likelihood": (48,) * 5, "steps": (32,) * 3}
HEAT_STEPS = 280  # For each network, at 10,000 simulations or fewer.
FINAL_STEPS = 2200  # Shared by the networks that earn a place.
PLACE = 0.14  # The share of the pool that earns one.
MOST_SIBLINGS = 3
FITTED_CELLS = 2_000_000  # Scalings and lines are fitted to about this many numbers.
WIDEST_JOINT, WIDEST_BINNED = 24, 256
POSTERIOR_OUTPUTS, LIKELIHOOD_OUTPUTS = 200, 50


class Kind(NamedTuple):
    """A kind of network that enters the race."""

    name: str
    role: Role
    view: View
    head: Head


@dataclass(frozen=True)
class Learned:
    """An estimator, the same before any step, and every network's (step, held-out loss), kept or not."""

    estimator: Estimator
    initial: Estimator
    history: dict[str, list[tuple[int, float]]]


def _mixture_head(dimension: int, outputs: int, most: int) -> JointHead:
    """As many components as so many outputs allow."""
    return JointHead(dimension, int(np.clip(outputs // JointHead(dimension, 1).size, 1, most)))


def _kinds(features: Features) -> list[Kind]:
    """The networks that suit x's width and structure."""
    d, m, repeats = features.dimension, len(features.scaling.kept), features.repeats
    narrow, binned = m <= WIDEST_JOINT, m <= WIDEST_BINNED
    posterior = _mixture_head(d, POSTERIOR_OUTPUTS, 12)
    joint = _mixture_head(m if narrow else d, LIKELIHOOD_OUTPUTS, 8)
    trials, columns = ColumnHead(1, min(max(120 // m, 2), 8)), ColumnHead(m, min(max(50 // m, 1), 3))
    suited = {
        Kind("posterior", "posterior", "columns", posterior): narrow if repeats else binned,
        Kind("summary_posterior", "posterior", "summaries", posterior): not narrow
        or len(features.summary) > d,
        Kind("joint_likelihood", "likelihood", "columns", joint): narrow,
        Kind("summary_likelihood", "likelihood", "estimates", joint): not narrow,
        Kind("trial_likelihood", "likelihood", "bins", trials): binned and repeats,
        Kind("column_likelihood", "likelihood", "bins", columns): binned and not repeats,
        Kind("series_likelihood", "likelihood", "steps", ColumnHead(1, 3)): features.series is not None,
    }
    return [kind for kind, suits in suited.items() if suits]


class _Race:
    """The networks in training, and their powers when they were last pooled."""

    def __init__(
        self, design: Design, theta: Floats, x: Floats, split: Split, rate: float, rng: np.random.Generator
    ) -> None:
        self.design, self.x, self.split, self.rate, self.rng = design, x, split, rate, rng
        self.truths = design.prior.standardise(theta)
        self.fitted = split.training[: max(FITTED_CELLS // x.shape[1], 4 * x.shape[1], 10_000)][:30_000]
        self.features = fit_features(self.truths[:, self.fitted], x[self.fitted])
        kinds = _kinds(self.features)
        self.views = {view: self.features.view(view, x) for view in {kind.view for kind in kinds} - {"steps"}}
        self.runners: dict[Kind, Trainer] = {}
        self.history: dict[str, list[tuple[int, float]]] = {}
        for kind in kinds:
            self.enter(kind)

    def enter(self, kind: Kind) -> Trainer:
        """Start a network of this kind from fresh weights."""
        if kind.view == "steps":
            inputs, targets, split = self._step_rows()
            fitted = split.training[:20_000]
            values, widths = targets[:, :, fitted].clip(-5, 5).mean(axis=0), WIDTHS["steps"]
        else:
            inputs, targets = network_rows(kind.role, kind.view, self.truths, self.views[kind.view])
            split, fitted, widths = self.split, self.fitted, WIDTHS[kind.role]
            values = self.features.scaling(self.x[fitted]) if kind.view == "bins" else targets[:, fitted]
        network = start_network(kind.head, inputs[:, fitted], values, widths, self.rng)
        self.runners[kind] = trainer = Trainer(network, inputs, targets, split, self.rate, self.rng)
        self.history[kind.name] = trainer.history
        return trainer

    def _step_rows(self) -> tuple[Floats, Floats, Split]:
        """The steps of as many series as training can use. A series is held out whole."""
        length = len(self.features.scaling.kept)
        training = self.split.training[: 400_000 // length]
        held_out = self.split.held_out[: 15_000 // length]
        rows, border = np.append(training, held_out), len(training) * length
        inputs, targets = network_rows(
            "likelihood", "steps", self.truths[:, rows], self.features.view("steps", self.x[rows])
        )
        return inputs, targets, Split(self.rng.permutation(border), np.arange(border, len(rows) * length))

    def estimator(self, trained: bool = True) -> Estimator:
        """The networks as they stand, or stood at first, with even powers on the posterior ones."""
        experts = tuple(
            Expert(*kind[:3], run.best if trained else run.initial) for kind, run in self.runners.items()
        )
        powers = np.array([expert.role == "posterior" for expert in experts], float)
        return Estimator(self.design, self.features, experts, powers / powers.sum())

    def pool(self, points: int) -> dict[Kind, float]:
        """Fit the powers, scoring about so many points with each network."""
        rows, even = self.split.held_out[: points // 32], self.estimator()
        lineup = line_up(even, self.truths[:, rows], self.x[rows], min(points // len(rows), 128), self.rng)
        return dict(zip(self.runners, fit_powers(lineup).tolist(), strict=True))

    def keep(self, kinds: list[Kind]) -> None:
        """Drop all others, save the best posterior network, which the sampler starts from."""
        guide = min(
            (k for k in self.runners if k.role == "posterior"), key=lambda k: self.runners[k].best_loss
        )
        self.runners = {kind: run for kind, run in self.runners.items() if kind in kinds or kind == guide}


def _finish(race: _Race, budget: float, most: float) -> None:
    """Share the budget of steps among the networks that earn a place, then among fresh siblings of them."""
    powers = race.pool(12_000)
    placed = sorted(
        (kind for kind in powers if powers[kind] > PLACE * sum(powers.values())), key=powers.__getitem__
    )
    race.keep(placed)
    running = [kind for kind in placed if not race.runners[kind].stalled]
    for index, kind in enumerate(running):
        share = powers[kind] / sum(powers[rival] for rival in running[index:])
        budget -= race.runners[kind].run(int(min(budget * share, most - race.runners[kind].steps)))
    # A network that found little beyond its starting line gains nothing from a sibling.
    learners = [
        k for k in reversed(placed) if race.runners[k].history[0][1] - race.runners[k].best_loss > 0.15
    ]
    for number, kind in enumerate((learners * MOST_SIBLINGS)[:MOST_SIBLINGS], start=2):
        elder = race.runners[kind]
        if elder.stalled and budget >= elder.best_step:
            sibling = race.enter(kind._replace(name=f"{kind.name}_{number}"))
            budget -= sibling.run(int(min(budget, 1.1 * elder.steps, most)))


def learn(
    design: Design,
    theta: Floats,
    x: Floats,
    split: Split,
    rate: float,
    steps: int | None,
    rng: np.random.Generator,
) -> Learned:
    """Fit to finite pairs, theta (n, d) and x (n, dx).

    Parameters
    ----------
    rate
        The peak learning rate.
    steps
        The most that any one network may take. If None, the networks share a budget that grows as √n.
    """
    race = _Race(design, theta, x, split, rate, rng)
    if steps == 0 or rate == 0:
        return Learned(race.estimator(), race.estimator(), race.history)
    effort = float(np.clip(len(x) / 10_000, 1, 64)) ** 0.5
    for runner in race.runners.values():
        runner.run(min(int(HEAT_STEPS * effort), steps or 10**9), anneal=False)
    if steps is None:
        _finish(race, FINAL_STEPS * effort, np.inf)
    else:
        _finish(race, steps * (len(race.runners) + MOST_SIBLINGS) * 10, steps)
    powers = race.pool(int(32_000 * min(effort, 4)))
    race.keep([kind for kind, power in powers.items() if power > 0])
    estimator = replace(race.estimator(), powers=np.array([powers[kind] for kind in race.runners]))
    return Learned(estimator, race.estimator(trained=False), race.history)


def mean_loss(estimator: Estimator, theta: Floats, x: Floats) -> float:
    """The networks' mean negative log density for these pairs, in standardised coordinates."""
    truths, losses = estimator.design.prior.standardise(theta), []
    for expert in estimator.experts:
        viewed = estimator.features.view(expert.view, x)
        rows = network_rows(expert.role, expert.view, truths, viewed)
        losses.append(robust_loss(expert.network.log_density(*rows)))
    return float(np.mean(losses))
