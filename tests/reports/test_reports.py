"""A report's verdict follows from the numbers, and its page fits any screen."""

import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import evaluable as ev
from evaluable.reports.scores import Score

X, Y = make_classification(600, 5, flip_y=0.2, random_state=0)
PROB = GaussianNB().fit(X, Y).predict_proba(X)[:, 1]
PRICE = 200_000 + 50_000 * X[:, 1] + np.random.default_rng(0).normal(0, 28_700, len(X))
ODD = ["</svg><script>document.title='x'</script>", r"$\frac{$", "_first" * 30]


class Page(HTMLParser):
    """The tags, links and text of a report, and the cells of each table by row."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.texts, self.links, self.tables = [], [], [], []
        self.in_cell = False
        self.feed(report.to_html())
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, text):
        self.texts.append(text)
        if self.in_cell:
            self.tables[-1][-1][-1] += text


def benchmark(task, learners, resampling=None):
    return ev.benchmark(ev.benchmark_grid(task, learners, resampling or KFold(5)), seed=1)


def test_the_verdict_and_the_leaderboard_show_the_results_own_numbers():
    learners = {"tree": DecisionTreeClassifier(), "logistic": LogisticRegression()}
    bmr = benchmark(ev.Task(X, Y), learners)
    report = bmr.report(metrics=["roc_auc", "log_loss"], title="Churn")
    interval = "{:.3f} ({:.3f} to {:.3f})".format
    score = interval(*bmr["logistic"].ci("roc_auc").iloc[0, :3])
    gap = bmr.compare("roc_auc", baseline="tree").iloc[0]
    recall = sk.recall_score(Y, bmr["logistic"].prediction().response, average=None)
    first, second, third, fourth = report.verdict.splitlines()
    assert first == f"logistic leads on ROC AUC, with {score}."
    assert second.startswith(
        f"It is ahead of tree by {interval(*gap[['difference', 'lower', 'upper']])}, which is more"
    )
    assert third.startswith("A featureless baseline scores 0.500. logistic beats it by 0.3")
    assert f"class {recall.argmin()}, where it labels {recall.min():.0%}" in fourth
    page = Page(report)
    assert [row[0] for row in page.tables[0][1:]] == ["logistic", "tree", "featureless baseline"]
    assert page.tables[0][1][1] == score
    assert page.texts.count("Churn") == 2
    assert "above the threshold 0.5" in page.text
    assert "above the threshold 0.3." in Page(bmr.set_threshold(0.3).report()).text


def test_a_loss_leads_with_its_lowest_value_and_a_close_gap_is_called_noise():
    learners = {"a": LogisticRegression(C=0.5), "b": LogisticRegression(), "c": DummyClassifier()}
    bmr = benchmark(ev.Task(X, Y), learners)
    best, second, _ = bmr.aggregate("log_loss").sort_values("log_loss")["learner_id"]
    verdict = bmr.report(metrics="log_loss").verdict
    assert verdict.startswith(f"{best} leads on log loss")
    p_value = bmr.compare("log_loss")["p_adjusted"][0]
    assert re.search(rf"ahead of {second} by 0\.0.*could be noise \(p = {p_value:.2f}", verdict)


def test_a_model_that_has_learned_nothing_is_said_to_be_no_better():
    noise = ev.Task(np.random.default_rng(1).normal(size=(600, 40)), PRICE)
    assert "is worse than that by" in ev.resample(noise, LinearRegression(), 5).report().verdict
    assert "does no better" in ev.resample(noise, DummyRegressor(), KFold(5)).report().verdict


@pytest.mark.parametrize(
    ("target", "model", "dummy", "metric", "scoring"),
    [
        (PRICE, LinearRegression(), DummyRegressor(), "rmse", "neg_root_mean_squared_error"),
        (
            PRICE**3 / 1e12,
            LinearRegression(),
            DummyRegressor(strategy="median"),
            "mae",
            "neg_mean_absolute_error",
        ),
        (
            np.array(list("abc"))[Y + (X[:, 0] > 1)],
            GaussianNB(),
            DummyClassifier(),
            "log_loss",
            "neg_log_loss",
        ),
    ],
    ids=["mean", "median", "classes"],
)
def test_the_baseline_is_scikit_learns_dummy_also_after_loading(
    target, model, dummy, metric, scoring, tmp_path
):
    ev.resample(ev.Task(X, target), model, KFold(5)).save(tmp_path / "result")
    verdict = ev.load(tmp_path / "result").report(metrics=metric).verdict
    shown = re.search(r"baseline scores (\S+)\. ", verdict)[1].replace(",", "")
    want = -cross_val_score(dummy, X, target, cv=KFold(5), scoring=scoring).mean()
    assert float(shown) == float(f"{want:.3g}")


def test_accuracy_does_not_lead_for_rare_events():
    rare = (X[:, 1] > 1.9).astype(int)
    assert "average precision" in ev.resample(ev.Task(X, rare), GaussianNB(), 3).report().verdict
    stream = ev.Accumulator(["accuracy", "average_precision"], ci=True)
    stream.update(rare, prob=PROB)
    first, second, *_ = stream.report().verdict.splitlines()
    assert f"average precision is {sk.average_precision_score(rare, PROB):.3f}" in first
    assert f"baseline scores {rare.mean():.3f}" in second
    assert f"baseline scores {1 - rare.mean():.3f}" in stream.report(metric="accuracy").verdict


def test_the_weakest_slice_is_not_a_tiny_one_nor_noise():
    rng = np.random.default_rng(2)
    shop = rng.integers(0, 30, 9000).astype(str)
    shop[:3] = "tiny"
    is_right = rng.random(9000) < np.select([shop == "7", shop == "tiny"], [0.7, 0], 0.9)

    def last_sentence(rows):
        stream = ev.Accumulator("accuracy", ci=True)
        stream.update(np.ones(rows.sum(), int), is_right[rows].astype(int), by={"shop": shop[rows]})
        return stream.report().verdict.splitlines()[-1]

    found = last_sentence(shop != "")
    assert found.startswith(f"It is weakest where shop is 7 ({(shop == '7').sum()} rows)")
    assert "noise" not in found
    assert last_sentence(shop != "7").endswith("Among 29 slices, that could be noise.")


def test_a_slice_is_not_called_weak_for_having_few_positives():
    rng = np.random.default_rng(3)
    is_quiet = np.arange(20_000) % 2 == 0
    truth = rng.random(20_000) < np.where(is_quiet, 0.01, 0.3)
    stream = ev.Accumulator(["average_precision", "roc_auc"], ci=True)
    score = rng.normal(size=20_000) + truth * np.where(is_quiet, 2, 1)
    stream.update(truth, score=score, by={"quiet": is_quiet})
    assert stream.slices()["average_precision"].idxmin()
    assert "weakest where quiet is False (10,000 rows): ROC AUC" in stream.report().verdict


def test_a_constant_model_does_not_beat_the_baseline():
    rare = (X[:, 1] > 1).astype(int)
    always = DummyClassifier(strategy="constant", constant=1)
    assert "no better" in ev.resample(ev.Task(X, rare), always, 3).report(metrics="f1").verdict
    stream = ev.Accumulator("f1")
    stream.update(rare, np.ones_like(rare))
    assert "cannot be told from it" in stream.report().verdict
    learners = [DummyRegressor(strategy="median"), ev.lrn("regr.featureless")]
    verdict = benchmark(ev.Task(X, PRICE**3 / 1e12), learners).report(metrics="mae").verdict
    assert "DummyRegressor does no better" in verdict


def test_folds_without_a_class_do_not_inflate_the_leading_metric():
    truth = (np.arange(600) % 150 == 0).astype(int)
    verdict = ev.resample(ev.Task(X, truth), LogisticRegression(), KFold(10)).report().verdict
    assert verdict.startswith("The log loss of")
    assert "6 test sets had no row of some class" in verdict


def test_several_tasks_are_ranked_and_each_has_a_leaderboard():
    tasks = [ev.Task(*make_classification(60, 5, random_state=at), id=f"t{at}") for at in range(2)]
    learners = {"dummy": DummyClassifier(), "ridge": RidgeClassifier()}
    report = benchmark(tasks, learners, ev.rsmp("holdout")).report()
    assert report.verdict.startswith("ridge leads on accuracy, with a mean rank of 1.00 over 2")
    assert "ridge beats a featureless baseline on 2 of 2 tasks." in report.verdict
    assert Page(report).texts.count("Leaderboard") == 2


def test_what_cannot_be_given_is_explained():
    report = ev.resample(ev.Task(X, PRICE), LinearRegression(), ev.rsmp("insample")).report()
    assert "tested on their training rows" in report.verdict
    assert "No interval: no interval is known" in Page(report).text
    assert "Predicted against actual" in Page(report).text
    stream = ev.Accumulator(["roc_auc"], n_resamples=20)
    stream.update(Y, prob=PROB, by=Y)
    assert "roc_auc is undefined in 1 of 2 slices" in Page(stream.report()).text


@pytest.mark.parametrize(
    ("score", "metric", "text"),
    [
        ((0.79, 0.772, 0.8094), "roc_auc", "0.790 (0.772 to 0.809)"),
        ((0.79012, 0.78998, 0.79031), "roc_auc", "0.7901 (0.7900 to 0.7903)"),
        ((28_734.2, 27_001, 30_460), "rmse", "28,700 (27,000 to 30,500)"),
        ((0.0001234,), "rmse", "0.000123"),
        ((-0.0001,), "r2", "0.000"),
        ((float("nan"),), "r2", "undefined"),
    ],
)
def test_numbers_are_written_for_people(score, metric, text):
    assert Score(*score).text(ev.msr(metric)) == text


@pytest.fixture(scope="module")
def odd_report():
    models = [GaussianNB(), GaussianNB(var_smoothing=1), DummyClassifier()]
    task = ev.Task(X, np.array(ODD)[Y], id=ODD[0], positive=ODD[1])
    metrics = ["accuracy", "f1", "roc_auc", "log_loss", "brier", "precision", "recall"]
    by = pd.DataFrame({ODD[0]: np.array(ODD)[np.arange(600) % 3]})
    return benchmark(task, dict(zip(ODD, models, strict=True))).report(metrics=metrics, by=by)


def test_a_report_is_one_page_in_which_names_stay_text(odd_report, tmp_path):
    page = Page(odd_report)
    assert "script" not in page.tags
    assert page.tags.count("svg") == 4
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert {*ODD, f"3 learners on {ODD[0]}"} <= set(page.texts)
    odd_report.save(path := tmp_path / "new/report.html")
    assert odd_report._repr_html_() in path.read_text("utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_nothing_scrolls_sideways_in_a_browser(odd_report, tmp_path):
    widths = [320, 700, 1200]
    boxes = "".join(
        f'<section style="width:{width}px;overflow:auto">{odd_report._repr_html_()}</section>'
        for width in widths
    )
    measure = "document.title = [...document.querySelectorAll('section')].map(s => s.scrollWidth)"
    (path := tmp_path / "page.html").write_text(f"{boxes}<script>{measure}</script>", "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = ["chromium", *options, f"--user-data-dir={tmp_path}/profile", path.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=100).stdout
    assert re.search("<title>(.*?)</title>", shown)[1] == ",".join(map(str, widths))
