import numpy as np
import pytest
from evidence_targets import TARGETS, banana, box, gaussian, table_of
from scipy import signal, stats

from posterior_skills import summarize_results


def evidence_of(table, **options):
    return summarize_results(table, estimate_evidence=True, **options).evidence


def draws(target, size, seed=100):
    return table_of(target, size, 4000, np.random.default_rng(seed))


@pytest.mark.parametrize("size", [2, 10])
@pytest.mark.parametrize("target", TARGETS)
def test_the_estimate_is_within_a_tenth_of_a_nat(target, size):
    table, bounds = draws(target, size)
    evidence = evidence_of(table, bounds=bounds)
    assert (evidence.method, evidence.trust) == ("learned_harmonic_mean", "ok")
    assert abs(evidence.logz) < min(0.1, 5 * evidence.logz_err)


def test_an_edge_need_not_be_declared():
    assert abs(evidence_of(draws(box, 5)[0]).logz) < 0.1


def test_the_error_bar_allows_for_autocorrelation():
    rng, found = np.random.default_rng(0), []
    for _ in range(25):
        x = signal.lfilter([np.sqrt(1 - 0.97**2)], [1, -0.97], rng.standard_normal((2, 4200)))[:, 200:]
        table = {
            "a--x": x[0],
            "a--y": x[1],
            "post": stats.norm.logpdf(x).sum(axis=0),
            "prior": np.zeros(4000),
        }
        found.append(evidence_of(table))
    assert 0.6 < np.sqrt(np.mean([(each.logz / each.logz_err) ** 2 for each in found])) < 1.6


def test_laplace_is_right_for_a_gaussian_and_says_when_it_is_far_off():
    good = evidence_of(draws(gaussian, 3)[0], evidence_method="laplace")
    assert (good.logz, good.trust) == (pytest.approx(0, abs=0.1), "ok")
    bad = evidence_of(draws(banana, 2)[0], evidence_method="laplace")
    assert (bad.trust, bad.logz_err) == ("unreliable", pytest.approx(bad.logz, rel=0.1))


def test_the_plain_harmonic_mean_is_never_ok():
    table = draws(gaussian, 5)[0]
    summary = summarize_results(table)
    evidence = summary.estimate_evidence_from_table(table, method="harmonic")
    assert summary.evidence is evidence
    assert (evidence.method, evidence.trust) == ("hme_robust", "unreliable")


def test_it_integrates_over_the_sampled_parameters_whatever_is_summarised():
    from astropy.table import Table

    columns = draws(gaussian, 3)[0]
    with_derived = (
        {key: columns[key] for key in ("p--x0", "p--x1", "p--x2")}
        | {"P--SUM": columns["p--x0"] ** 2}
        | columns
    )
    table = Table(with_derived, meta={"sampler": "metropolis", "n_varied": 3})
    for method in ("auto", "laplace"):
        assert abs(evidence_of(table, parameter_keys=["p--x1"], evidence_method=method).logz) < 0.1


def test_without_a_prior_column_the_caller_must_vouch():
    table = draws(gaussian, 2)[0]
    del table["prior"]
    with pytest.raises(ValueError, match="assume-normalised"):
        evidence_of(table)
    assert abs(evidence_of(table, assume_normalised=True).logz) < 0.1


def test_a_grid_is_summed_up_to_its_bounds():
    x = np.linspace(0, 6, 61)
    evidence = evidence_of(
        {"a--x": x, "post": stats.halfnorm.logpdf(x), "prior": 0 * x}, bounds={"x": (0, 6)}
    )
    assert (evidence.method, evidence.logz) == ("grid_sum", pytest.approx(0, abs=1e-6))


def test_prior_draws_give_the_mean_likelihood():
    from astropy.table import Table

    x = np.random.default_rng(0).uniform(-50, 50, 40_000)
    prior = np.full(len(x), -np.log(100))
    evidence = evidence_of(
        Table({"a--x": x, "prior": prior, "post": prior + stats.norm.logpdf(x)}, meta={"sampler": "apriori"})
    )
    assert evidence.method == "mean_likelihood"
    assert abs(evidence.logz + np.log(100)) < 3 * evidence.logz_err < 0.1


def test_too_few_or_degenerate_draws_are_refused():
    table = draws(gaussian, 2)[0]
    with pytest.raises(ValueError, match="too few"):
        evidence_of({key: column[:30] for key, column in table.items()})
    with pytest.raises(ValueError, match="derived"):
        evidence_of(table | {"p--twice": 2 * table["p--x0"]})


def verdict(evidence):
    return evidence.trust, {reason.code for reason in evidence.trust_reasons}


def nested_run(**meta):
    """A standard normal, whose log Z is 0, with what its sampler claims."""
    from astropy.table import Table

    x = np.random.default_rng(1).standard_normal(4000)
    columns = {"a--x": x, "prior": 0 * x, "post": stats.norm.logpdf(x), "log_weight": 0 * x}
    return Table(columns, meta={"sampler": "nautilus", "n_varied": 1, **meta})


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        ({"log_z": 0.3, "log_z_error": 0.05}, ("ok", set())),
        ({"log_z": 0.7, "log_z_error": 0.4}, ("ok", set())),
        ({"log_z": 0.7, "log_z_error": 0.05}, ("unreliable", {"evidence_disagrees"})),
        ({"log_z": 0.0, "log_z_error": 0.6}, ("doubtful", {"evidence_imprecise"})),
        ({"log_z": 0.0}, ("doubtful", {"evidence_imprecise"})),
    ],
)
def test_a_samplers_evidence_must_be_precise_and_agree_with_the_draws(meta, expected):
    assert verdict(evidence_of(nested_run(**meta))) == expected


def test_the_evidence_is_trusted_no_more_than_its_run():
    run = nested_run(log_z=0.0, log_z_error=0.1)
    assert verdict(evidence_of(run[:300])) == ("doubtful", {"evidence_from_untrusted_run"})
    assert verdict(evidence_of(run[:500])) == ("ok", set())


def test_laplace_is_rough_where_nothing_checks_it():
    table = draws(gaussian, 2)[0]
    few = {key: column[:60] for key, column in table.items()}
    assert "evidence_rough" in verdict(evidence_of(few, evidence_method="laplace"))[1]
    assert "evidence_rough" in verdict(evidence_of(table, evidence_method="hme_robust"))[1]
    assert verdict(evidence_of(table, evidence_method="laplace")) == ("ok", set())


@pytest.mark.parametrize(("count", "is_noisy"), [(2000, True), (4000, False)])
def test_an_average_of_few_terms_is_noisy(count, is_noisy):
    from astropy.table import Table

    x = np.random.default_rng(0).permutation(np.linspace(-50, 50, count))  # 3.5% of them count, in effect.
    prior = np.full(count, -np.log(100))
    table = Table(
        {"a--x": x, "prior": prior, "post": prior + stats.norm.logpdf(x)}, meta={"sampler": "apriori"}
    )
    assert ("evidence_noisy" in verdict(evidence_of(table))[1]) == is_noisy


def test_an_evidence_from_the_table_keeps_the_summarys_weights():
    x = np.random.default_rng(0).normal(0, 2, 8000)
    table = {"a--x": x, "prior": 0 * x, "post": stats.norm.logpdf(x)}
    summary = summarize_results(table, weights=stats.norm.pdf(x) / stats.norm.pdf(x, 0, 2))
    assert summary.estimate_evidence_from_table(table).logz == pytest.approx(0, abs=0.06)
