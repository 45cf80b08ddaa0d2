"""Intervals and comparisons of resampled scores, against mlr3inferr and SciPy."""

import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection as ms
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from evaluable.inference.multiple import holm
from evaluable.splits.instance import Instance
from support import assert_close, reference

X, Y = make_classification(200, 5, flip_y=0.2, random_state=0)
LEARNERS = {
    "bayes": GaussianNB(),
    "tree": DecisionTreeClassifier(max_depth=2),
    "dummy": DummyClassifier(),
}


def run(resampling, **roles):
    return ev.resample(ev.Task(X, Y, **roles), GaussianNB(), resampling, seed=1, n_jobs=1)


def benchmark(resampling, tasks=None):
    return ev.benchmark(
        ev.benchmark_grid(tasks or ev.Task(X, Y), LEARNERS, resampling), seed=1, n_jobs=1
    )


def corrected(scores, ratio):
    return stats.t(
        len(scores) - 1, scores.mean(), scores.std(ddof=1) * np.sqrt(1 / len(scores) + ratio)
    )


@pytest.mark.parametrize("case", reference("mlr3_ci")["cases"], ids=lambda case: case["name"])
def test_every_interval_of_mlr3inferr(case):
    task = ev.Task(np.zeros((case["n"], 1)), case["target"])
    rule = ev.rsmp(case["resampling"], **case["resampling_params"]).instantiate(task)
    sets = [
        tuple(map(np.array, pair))
        for pair in zip(case["train_sets"], case["test_sets"], strict=True)
    ]
    assert rule.iters == len(sets)
    assert [
        len(rule.train_set(at)) + len(rule.test_set(at)) for at in range(rule.iters)
    ] == pytest.approx([len(a) + len(b) for a, b in sets], abs=1)
    rule._instance = Instance(case["resampling"], rule.params, 0, task.row_ids, sets=sets)
    result = ev.resample(task, ev.lrn(case["learner"]), rule)
    for each in case["results"]:
        for want in each["intervals"]:
            options = dict(want["params"], method=case["method"])
            found = result.ci(each["measure"], 1 - options.pop("alpha"), **options).iloc[0]
            assert f"ci.{found['method']}" == case["method"]
            assert_close(
                found.tolist()[:3], [want[k] for k in ("estimate", "lower", "upper")], 1e-9
            )


@pytest.mark.parametrize("groups", [None, np.arange(200) // 4])
def test_the_two_resamplings_for_intervals(groups):
    task = ev.Task(X, Y, group=groups)
    nested = ev.rsmp("ncv", folds=4, repeats=2, seed=0).instantiate(task)
    for start in (0, 16):
        folds = [set(nested.test_set(start + at)) for at in range(4)]
        inner = [(outer, own) for outer in range(4) for own in range(4) if own != outer]
        assert sum(map(len, folds)) == len(set().union(*folds)) == 200
        for at, (outer, own) in enumerate(inner, start + 4):
            assert set(nested.test_set(at)) == folds[own]
            assert set(nested.train_set(at)) == set(range(200)) - folds[outer] - folds[own]
    paired = ev.rsmp("paired_subsampling", repeats_in=3, repeats_out=2, seed=0).instantiate(task)
    used = [frozenset([*paired.train_set(at), *paired.test_set(at)]) for at in range(paired.iters)]
    assert [len(each) for each in used] == [200] * 3 + [100] * 12
    assert len(set(used)) == 5
    assert not used[3] & used[6]
    assert not used[9] & used[12]
    assert {len(paired.test_set(at)) for at in range(15)} == {20}
    assert len({paired.test_set(at).tobytes() for at in range(15)}) == 15
    for train, test in paired.instance.pairs() if groups is not None else ():
        assert not set(groups[train]) & set(groups[test])


def test_only_the_main_iterations_of_those_are_aggregated():
    for rule, main in (
        (ev.rsmp("ncv", folds=3, repeats=2), [0, 1, 2, 9, 10, 11]),
        (ev.rsmp("paired_subsampling", repeats_in=2, repeats_out=1), [0, 1]),
    ):
        result = run(rule)
        assert_close(
            result.aggregate("brier")["brier"], result.score("brier")["brier"][main].mean()
        )


@pytest.mark.parametrize(
    ("resampling", "metric", "ratio"),
    [
        (ev.rsmp("repeated_cv", folds=5, repeats=3), "accuracy", 1 / 4),
        (ms.RepeatedKFold(n_splits=5, n_repeats=3), "accuracy", 1 / 4),
        (ms.ShuffleSplit(6, test_size=0.3), "accuracy", 3 / 7),
        (ms.StratifiedKFold(4), "roc_auc", 1 / 3),
        (ev.rsmp("cv", folds=4), ev.msr("accuracy", normalize=False), 1 / 3),
        (ev.rsmp("cv", folds=4), ev.msr("log_loss", normalize=False), 1 / 3),
    ],
    ids=str,
)
def test_the_corrected_t_interval(resampling, metric, ratio, tmp_path):
    result = run(resampling)
    method = "cor_t" if result.iters == 4 else None
    found = result.ci(metric, 0.9, method=method)
    assert found["method"].tolist() == ["cor_t"]
    assert_close(
        found.iloc[0].tolist()[1:3], corrected(result.score(metric).iloc[:, 0], ratio).interval(0.9)
    )
    result.save(tmp_path)
    assert ev.load(tmp_path, trusted=True).ci(metric, 0.9, method=method).equals(found)


def test_groups_and_weights_reach_the_interval_of_row_losses():
    groups, weights = np.arange(200) // 5, np.random.default_rng(0).exponential(size=200)
    result = run(ev.rsmp("cv", folds=4), group=groups, weights_measure=weights)
    losses = result.obs_loss("brier").sort_values("row_ids")["brier"].to_numpy()
    mean = np.average(losses, weights=weights)
    parts = (weights * (losses - mean)).reshape(40, 5).sum(axis=1) / weights.mean() / 5
    assert_close(
        result.ci("brier", method="wald_cv").iloc[0].tolist()[1:3],
        stats.t.interval(0.95, 39, mean, stats.sem(parts)),
    )


def test_a_holdout_has_the_intervals_of_its_rows():
    result, metrics = run(ev.rsmp("holdout")), ["roc_auc", "accuracy", "brier", "ks"]
    held, found = result.prediction(), result.ci(metrics)
    want = ev.ci(metrics, held.truth, prob=held.prob, seed=1)
    assert found["method"].tolist() == ["closed_form"] * 3 + ["bootstrap"]
    assert_close(found.iloc[:3, :3], want.iloc[:3, :3], 1e-9)
    want = ev.bootstrap(metrics, held.truth, prob=held.prob, seed=1, n_resamples=300)
    assert_close(result.ci(metrics, n_resamples=300).iloc[:, :3], want.iloc[:, :3])


def test_a_proportion_over_folds_has_wilsons_ends():
    result = run(ev.rsmp("cv"))
    rows = result.prediction()
    want = stats.binomtest((rows.truth == rows.response).sum(), 200).proportion_ci(method="wilson")
    assert_close(result.ci("accuracy").iloc[0].tolist()[1:3], tuple(want), 1e-9)


@pytest.mark.parametrize(
    "resampling",
    [ev.rsmp("cv", folds=3), ev.rsmp("loo"), ev.rsmp("repeated_cv", folds=3, repeats=2)],
    ids=str,
)
@pytest.mark.parametrize("rows", [6, 120])
def test_no_error_seen_leaves_the_interval_its_width(resampling, rows):
    truth = np.arange(rows) % 2
    task = ev.Task(truth[:, None] * 1.0, truth, allow_leak=[0])
    result = ev.resample(task, DecisionTreeClassifier(), resampling, seed=1, n_jobs=1)
    want = stats.binomtest(rows, rows).proportion_ci(method="wilson")
    assert_close(result.ci("accuracy").iloc[0].tolist()[1:3], tuple(want), 1e-9)
    assert_close(result.slices("accuracy", np.zeros(rows), 0.95).iloc[0, 2:], tuple(want), 1e-9)


def test_the_variance_of_a_mean_of_aucs_is_the_sum_of_delongs_over_k_squared():
    task = ev.Task(*make_classification(4000, 5, flip_y=0.4, random_state=0))
    result, variances = ev.resample(task, GaussianNB(), ev.rsmp("cv"), seed=1, n_jobs=1), []
    for fold in result.predictions():
        wins = fold.prob[fold.truth == 1, 1, None] > fold.prob[fold.truth == 0, 1]
        variances.append(sum(stats.sem(wins.mean(axis=axis)) ** 2 for axis in (0, 1)))
    want = 2 * stats.norm.ppf(0.975) * np.sqrt(sum(variances)) / 10
    for options, method, slack in (
        ({}, "closed_form", 0.01),
        ({"n_resamples": 2000}, "bootstrap", 0.06),
    ):
        found = result.ci("roc_auc", **options).iloc[0]
        assert found["method"] == method
        assert found["upper"] - found["lower"] == pytest.approx(want, rel=slack)
        sliced = result.slices("roc_auc", np.arange(4000) % 2, 0.95, **options)
        assert sliced.attrs["methods"] == {"roc_auc": method}


@pytest.mark.parametrize("options", [{}, {"n_resamples": 2000}])
def test_folds_that_are_one_group_each_vary_as_their_scores_do(options):
    task = ev.Task(
        *make_classification(1200, 5, flip_y=0.4, random_state=0), group=np.arange(1200) // 40
    )
    result = ev.resample(task, GaussianNB(), ev.rsmp("loo"), seed=1, n_jobs=1)
    scores, found = result.score("roc_auc")["roc_auc"], result.ci("roc_auc", **options).iloc[0]
    lower, upper = stats.t.interval(0.95, 29, scores.mean(), stats.sem(scores))
    assert found["upper"] - found["lower"] == pytest.approx(upper - lower, rel=0.08)


def test_an_interval_allows_for_the_bias_of_average_precision_in_small_folds():
    """The score is noise, so the true value is the share of positive rows."""
    rng = np.random.default_rng(0)
    task = ev.Task(rng.normal(size=(1000, 1)), np.arange(1000) % 5 == 0)
    found = ev.resample(task, GaussianNB(), ev.rsmp("cv", folds=40), seed=1, n_jobs=1)
    estimate, lower, _, method = found.ci("average_precision").iloc[0]
    assert method == "closed_form+bias"
    assert lower < 0.2 < estimate - 0.07
    with pytest.warns(ev.UndefinedMetricWarning, match="use fewer folds"):
        assert np.isnan(run(ev.rsmp("cv", folds=80)).ci("average_precision")["lower"].item())


def test_an_option_of_a_method_asks_for_that_method():
    assert run(ev.rsmp("cv")).ci(variance="within-fold")["method"].item() == "wald_cv"
    nested = run(ev.rsmp("ncv", folds=3, repeats=2))
    assert nested.ci(bias=False)["method"].item() == "ncv"
    assert nested.ci()["method"].item() == "nested"


OVERLAPPING = ev.rsmp(
    "custom", train_sets=[range(100)], test_sets=[range(50, 150)], allow_leak=True
)


@pytest.mark.parametrize(
    ("resampling", "options", "message"),
    [
        (ev.rsmp("bootstrap", repeats=3), {}, "no interval is known"),
        (ev.rsmp("time_series"), {}, "no interval is known"),
        (ms.TimeSeriesSplit(), {}, "no interval is known"),
        (ev.rsmp("insample"), {}, "no interval is known"),
        (OVERLAPPING, {}, "no interval is known"),
        (ev.rsmp("loo"), {"metrics": "f1", "method": "wald_cv"}, "not valid for f1"),
        (ev.rsmp("repeated_cv", folds=2, repeats=2), {"method": "wald_cv"}, "use cor_t"),
        (ev.rsmp("cv", folds=2), {"metrics": "confusion_matrix"}, "not one number"),
        (ev.rsmp("cv", folds=2), {"metrics": "time_train"}, "does not score the test"),
    ],
)
def test_no_interval_is_given_where_none_is_valid(resampling, options, message):
    with pytest.raises(ValueError, match=message):
        run(resampling).ci(**options)
    with pytest.raises(ValueError, match="filtered out"):
        run(ev.rsmp("cv", folds=3)).filter([0, 1]).ci()


def test_pairs_on_one_task():
    result = benchmark(ev.rsmp("repeated_cv", folds=5, repeats=2))
    found, scores = (
        result.compare("accuracy"),
        {name: result[name].score()["accuracy"] for name in LEARNERS},
    )
    assert found[["learner", "baseline"]].to_numpy().tolist() == [
        ["bayes", "tree"],
        ["bayes", "dummy"],
        ["tree", "dummy"],
    ]
    for row in found.itertuples():
        want = corrected(scores[row.learner] - scores[row.baseline], 1 / 4)
        p_value = 2 * min(want.cdf(0), want.sf(0))
        assert_close(
            [row.difference, row.lower, row.upper, row.p_value],
            [want.mean(), *want.interval(0.95), p_value],
            1e-10,
        )
    assert_close(found["p_adjusted"], holm(found["p_value"].to_numpy()))
    against = result.compare("accuracy", baseline="bayes")
    assert against["learner"].tolist() == ["tree", "dummy"]
    assert_close(against["difference"], -found["difference"][:2])
    assert result.ci(["accuracy", "brier"]).shape == (6, 8)


def test_holms_adjustment():
    assert_close(holm(np.array([0.04, 0.01, 0.03, 0.005, 0.9])), [0.09, 0.04, 0.09, 0.025, 0.9])
    assert_close(holm(np.array([0.6, np.nan, 0.01])), [1, np.nan, 0.03])


def test_pairs_on_one_holdout_are_compared_row_by_row():
    result = benchmark(ev.rsmp("holdout"))
    first, second = (result[name].prediction() for name in ("bayes", "tree"))
    for metric in ("f1", "accuracy", "roc_auc"):
        want = ev.ci(metric, first.truth, prob=first.prob, baseline=second.prob)
        assert_close(result.compare(metric).iloc[0].tolist()[2:6], want.iloc[0].tolist()[:4], 1e-9)
    want = ev.bootstrap(
        "ks", first.truth, prob=first.prob, baseline=second.prob, seed=1, n_resamples=2000
    )
    assert_close(result.compare("ks").iloc[0].tolist()[2:6], want.iloc[0, :4])


def test_friedman_and_nemenyi_across_tasks():
    tasks = [ev.Task(*make_classification(60, 5, random_state=at), id=f"t{at}") for at in range(10)]
    result = benchmark(ev.rsmp("holdout"), tasks)
    table = result.aggregate().pivot(index="task_id", columns="learner_id", values="accuracy")
    found, ranks = result.compare("accuracy"), table.rank(axis=1, ascending=False).mean()
    assert (table.nunique(axis=1) < 3).any()
    assert_close(
        found.loc[0, ["friedman_statistic", "friedman_p"]].tolist(),
        tuple(stats.friedmanchisquare(*table.to_numpy().T)),
    )
    assert_close(
        found["rank_difference"],
        ranks[found["learner"]].to_numpy() - ranks[found["baseline"]].to_numpy(),
    )
    # Demsar (2006), table 5: q = 2.343 for three learners.
    assert (found["upper"] - found["rank_difference"]).tolist() == pytest.approx(
        [2.343 * np.sqrt(0.2)] * 3, abs=1e-3
    )
    assert (
        (found["p_adjusted"] < 0.05).tolist()
        == (found["lower"] * found["upper"] > 0).tolist()
        == [False, True, True]
    )
    with pytest.raises(ValueError, match="'bayes' has no score on 't0'"):
        result.filter(range(1, 30)).compare("accuracy")


def test_only_like_is_compared_with_like():
    first = run(ev.rsmp("cv", folds=3))
    other = ev.resample(ev.Task(X, Y), DummyClassifier(), ev.rsmp("cv", folds=3), seed=2)
    with pytest.raises(ValueError, match="different splits"):
        first.combine(other).compare()
    with pytest.raises(ValueError, match="several results"):
        first.combine(first).compare()
    with pytest.raises(ValueError, match="two learners"):
        first.combine().compare()
