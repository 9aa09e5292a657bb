"""A step column declares the order of the rows, their chains, or that the table is long."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from posterior_skills import SkillError, load_posterior

CHAINS, STEPS = 4, 300


@pytest.fixture
def frame():
    """Chains that have not converged."""
    walks = np.random.default_rng(0).normal(size=(CHAINS, STEPS)).cumsum(axis=1)
    chain, draw = np.indices(walks.shape).reshape(2, -1)
    return pd.DataFrame({"chain": chain, "draw": draw, "a": walks.ravel()})


def chains_of(source, **options):
    posterior = load_posterior(source, burn_in=0, **options)
    assert posterior.names == ["a"]
    return [posterior.samples[posterior.chain == label, 0].tolist() for label in np.unique(posterior.chain)]


def codes(source):
    return [notice.code for notice in load_posterior(source).warnings]


def test_the_chains_are_found_however_the_rows_are_laid_out(frame, tmp_path):
    wanted, shuffled = chains_of(frame), frame.sample(frac=1, random_state=0)
    parts = [part[["a"]].reset_index(drop=True) for _, part in frame.groupby("chain")]
    pd.concat(parts).to_csv(tmp_path / "joined.csv", float_format="%.17g")
    shuffled.drop(columns="draw").to_csv(tmp_path / "shuffled.csv", float_format="%.17g")
    for source in (
        shuffled,
        shuffled.set_index(["chain", "draw"]),
        shuffled.drop(columns="draw"),
        shuffled.rename(columns={"draw": "tick"}).reset_index(drop=True),
        shuffled.rename(columns={"chain": "run"}),
        frame.drop(columns="chain"),
        frame.drop(columns="chain").rename(columns={"draw": "n"}),
        frame.sort_values(["draw", "chain"]).drop(columns="chain"),
        frame.rename(columns={"chain": "run", "draw": "n"}).assign(lnprob=-(frame["a"] ** 2)),
        pd.concat(parts),
        pd.concat(parts, keys=range(CHAINS)),
        tmp_path / "joined.csv",
        tmp_path / "shuffled.csv",
    ):
        assert chains_of(source) == wanted
    assert "rows_reordered" in codes(shuffled)
    assert "rows_reordered" not in codes(frame.sort_values(["draw", "chain"]))


@pytest.mark.parametrize("is_interleaved", [False, True])
@pytest.mark.parametrize("kept", [["w", "t", "a"], ["t", "w", "a"], ["w", "a"], ["t", "a"]])
def test_the_draws_tell_a_counter_of_walkers_from_one_of_steps(kept, is_interleaved):
    walks = np.random.default_rng(0).normal(size=(50, 30)).cumsum(axis=1)
    walker, step = np.indices(walks.shape).reshape(2, -1)
    table = pd.DataFrame({"w": walker, "t": step, "a": walks.ravel()})
    if is_interleaved:
        table = table.sort_values(["t", "w"], ignore_index=True)
    assert chains_of(table[kept]) == walks.tolist()


def test_weights_follow_their_rows(frame):
    shuffled = frame.sample(frac=1, random_state=0)
    weights = (shuffled["a"] > 0).to_numpy() * 1.0
    assert load_posterior(shuffled, weights=weights, burn_in=0).samples.min() > 0
    with pytest.raises(SkillError, match="put in order"):
        load_posterior([shuffled, shuffled.assign(a=shuffled["a"] + 1)], weights=np.tile(weights, 2))


def test_steps_that_repeat_in_no_order_are_doubted(frame):
    assert "no_walkers" in codes(frame.drop(columns="chain").sample(frac=1, random_state=0))
    assert "no_walkers" not in codes(frame.drop(columns="chain"))


def test_the_numbers_of_resampled_rows_are_no_steps(frame):
    rows = frame[["a"]]
    for resampled in (rows.sample(frac=1, replace=True, random_state=0), rows.loc[[0, 0, *range(1, 900)]]):
        assert chains_of(resampled) == [resampled["a"].tolist()]


@pytest.fixture
def dataset():
    rng = np.random.default_rng(1)
    draws = ("chain", "draw")
    return xr.Dataset(
        {
            "z": ((*draws, "k"), rng.integers(0, 2, (CHAINS, STEPS, 2))),
            "x": ((*draws, "k"), rng.normal([1, -2], 0.3, (CHAINS, STEPS, 2))),
            "y": ((*draws, "time"), rng.normal(size=(CHAINS, STEPS, 25))),
            "c": (draws, rng.normal(size=(CHAINS, STEPS))),
        },
        {"k": ["a", "b"], "time": np.arange(25), "draw": np.arange(STEPS), "chain": np.arange(CHAINS)},
    )


def means(source):
    posterior = load_posterior(source, burn_in=0)
    assert len(posterior.samples) == CHAINS * STEPS
    return dict(zip(posterior.names, posterior.mean, strict=True))


def test_xarrays_long_table_is_unpacked(dataset, tmp_path):
    long = dataset.to_dataframe()
    long.to_csv(tmp_path / "long.csv")
    long.reset_index().to_csv(tmp_path / "numbered.csv")
    for source in (long, long.sample(frac=1, random_state=0), *tmp_path.iterdir()):
        assert means(source) == pytest.approx(means(dataset))
    one_chain = dataset.isel(chain=0, drop=True)[["x", "c"]].to_dataframe()
    assert load_posterior(one_chain).names == ["x[a]", "x[b]", "c"]


def test_a_tidy_table_is_unpacked(frame):
    wide = frame.assign(b=frame["a"] * 2 + 1, lp__=-(frame["a"] ** 2))
    for tidy in (
        wide.melt(["chain", "draw"]),
        wide.melt(["chain", "draw"], var_name="quantity", value_name="x").rename(columns={"x": "value"}),
        wide.drop(columns="chain").assign(draw=wide.index).melt("draw", var_name="Parameter"),
        wide.drop(columns=["chain", "draw"]).melt(),
    ):
        assert means(tidy) == pytest.approx(means(wide))
        assert "long_table" in codes(tidy)
    assert "long_table" not in codes(wide)


def test_repeated_draws_that_are_ambiguous_are_refused(frame):
    lettered = frame.assign(chain=frame["chain"].map("abcd".__getitem__)).rename(columns={"chain": "k"})
    for source in (pd.concat([frame, frame.assign(a=frame["a"] + 1)]), lettered):
        with pytest.raises(SkillError) as caught:
            load_posterior(source)
        assert caught.value.code == "repeated_draws"
    assert chains_of(lettered, column_roles="k=chain") == chains_of(frame)


def test_the_wide_table_of_arviz_gives_its_posterior(dataset, tmp_path):
    wide = dataset[["c"]].to_dataframe()
    wide.columns = ["('posterior', 'c')"]
    wide.assign(**{"('sample_stats', 'energy')": 1.5}).to_csv(tmp_path / "wide.csv")
    assert means(tmp_path / "wide.csv") == pytest.approx(means(dataset[["c"]]))
