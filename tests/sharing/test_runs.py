"""What a run shares, and that nothing else about it changes."""

import os
import warnings
from collections import Counter

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as with_samplers
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder

import evaluable as ev
from support import assert_close

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 6))
Y = X[:, 0] + RNG.normal(size=120)
TASK, CALLS = ev.Task(X, Y), Counter()


@pytest.fixture(autouse=True)
def _no_calls_yet():
    CALLS.clear()


class Counted(TransformerMixin, BaseEstimator):
    def __init__(self, does=None):
        self.does = does

    def fit(self, X, y=None):
        return self

    def fit_transform(self, X, y=None):
        CALLS["fit"] += 1
        self.shift_ = np.random.random() if self.does == "draw" else 1.0  # noqa: NPY002
        if self.does == "warn":
            warnings.warn("of the step", stacklevel=1)
        if self.does == "fail":
            raise RuntimeError("of the step")
        return X + self.shift_

    def transform(self, X):
        CALLS["transform"] += 1
        return X + self.shift_


class Unruly(RegressorMixin, BaseEstimator):
    """It writes into its input, and draws from NumPy's global generator."""

    def __init__(self, exits=False):
        self.exits = exits

    def fit(self, X, y):
        if self.exits:
            os._exit(3)
        X[:], y[:] = 0, 0
        self.noise_ = np.random.random()  # noqa: NPY002
        return self

    def predict(self, X):
        X *= 2
        return X[:, 0] + self.noise_


def run(models, task=TASK, *arguments, **options):
    learners = {f"m{at}": model for at, model in enumerate(models)}
    return ev.benchmark(ev.benchmark_grid(task, learners, 3), *arguments, seed=1, **options)


def assert_as_if_separate(models, task=TASK, **options):
    shared, separate = run(models, task, **options), run(models, task, share=False)
    for ours, theirs in zip(shared, separate, strict=True):
        mine, other = ours.prediction(), theirs.prediction()
        assert_close(*(it.response if it.prob is None else it.prob for it in (mine, other)), 1e-11)
    return shared


def lassos(*steps):
    return [make_pipeline(*steps, Lasso(alpha)) for alpha in (0.01, 0.1, 0.5)]


def test_equal_first_steps_are_fitted_once_and_transform_once():
    result = run([*lassos(Counted(), StandardScaler()), *lassos(Counted(), PCA(2)), Lasso()])
    assert CALLS == {"fit": 3, "transform": 3}
    assert result.fits["shared"].tolist() == ["", *["first steps"] * 5, ""]
    assert result.fits["reason"].iloc[-1] == "no other candidate has work in common with it"
    CALLS.clear()
    assert set(run(lassos(Counted()), share=False).fits["reason"]) == {"share=False"}
    assert CALLS == {"fit": 9, "transform": 9}


def test_steps_that_differ_in_any_way_are_not_shared():
    firsts = [
        FunctionTransformer(np.sin),
        FunctionTransformer(np.cos),
        FunctionTransformer(lambda x: x + 1),
        FunctionTransformer(lambda x: x * 2),
        FunctionTransformer(np.round, kw_args={"decimals": 1}),
        FunctionTransformer(np.round, kw_args={"decimals": 0}),
        StandardScaler(),
        StandardScaler().set_output(transform="pandas"),
    ]
    result = assert_as_if_separate([make_pipeline(first, Lasso(0.01)) for first in firsts])
    assert set(result.fits["shared"]) == {""}


@pytest.mark.parametrize(
    "steps",
    [
        [TargetEncoder(target_type="continuous")],
        [PCA(3, svd_solver="randomized")],
        [StandardScaler(copy=False), "passthrough", PCA(3, copy=False)],
        [Counted("draw")],
        [Counted(), Counted("draw"), StandardScaler()],
    ],
    ids=str,
)
def test_what_follows_a_shared_step_is_as_after_its_own(steps):
    models = [make_pipeline(*steps, Unruly()), *lassos(*steps), make_pipeline(*steps, Unruly())]
    assert_as_if_separate(models, ev.Task(X.round(), Y))


def test_a_sampler_is_shared():
    models = [with_samplers(SMOTE(), LogisticRegression(max_iter=n)) for n in (50, 99)]
    assert assert_as_if_separate(models, ev.Task(X, Y > 1)).fits["shared"][1] == "first steps"


def test_warnings_and_failures_belong_to_the_candidates_that_have_them():
    with pytest.warns(UserWarning, match="of the step"):
        result = run([*lassos(Counted("warn")), *lassos(Counted())])
    assert [len(each.warnings) for each in result] == [3, 3, 3, 0, 0, 0]
    forests = [RandomForestRegressor(n) for n in (0, 2, 3)]
    with pytest.warns(UserWarning, match="12 of 18 iterations failed"):
        result = run([*lassos(Counted("fail")), *forests], fallback=True)
    assert [len(each.errors) for each in result] == [3, 3, 3, 3, 0, 0]


def test_a_worker_that_dies_takes_no_other_candidate_with_it():
    models = [make_pipeline(StandardScaler(), Unruly(exits)) for exits in (False, True, False)]
    design = ev.benchmark_grid(TASK, dict(zip("abc", models, strict=True)), ev.rsmp("holdout"))
    with pytest.warns(UserWarning, match="1 of 3 iterations failed"):
        result = ev.benchmark(design, backend="processes", n_jobs=1, fallback=True)
    assert [len(each.errors) for each in result] == [0, 1, 0]


def test_a_callback_may_change_its_own_learner_and_model_and_no_other():
    def before_train(callback, context):
        if context.learner.id == "m1":
            context.learner.set_params(standardscaler__with_mean=False)
        if context.learner.id == "m2":
            context.learner.set_params(randomforestregressor__n_estimators=9)

    def before_predict(callback, context):
        CALLS[len(context.learner.model[-1].estimators_)] += 1
        if context.learner.id == "m3":
            context.learner.model[0].mean_ += 1
            context.learner.model[-1].estimators_[0].tree_.value[:] = 0

    callback = ev.callback_resample(
        "meddler", on_resample_before_train=before_train, on_resample_before_predict=before_predict
    )
    models = [make_pipeline(StandardScaler(), RandomForestRegressor(n)) for n in (2, 3, 4, 5)]
    shared, separate = (run(models, TASK, callback, share=it) for it in (True, False))
    assert CALLS == {2: 6, 3: 6, 9: 6, 5: 6}
    assert_close(shared.score("mse")["mse"], separate.score("mse")["mse"])
    assert shared.fits["fitted"].tolist() == [0, 3, 3, 3]


MIXED = [
    *(make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in (1, 10)),
    *(make_pipeline(StandardScaler(), RandomForestRegressor(n)) for n in (2, 4)),
    *lassos(StandardScaler()),
]


@pytest.mark.parametrize("backend", ["threads", "processes"])
def test_every_backend_gives_the_same_bits(backend):
    alone, together = run(MIXED, n_jobs=1), run(MIXED, n_jobs=2, backend=backend)
    assert alone.score("mse").equals(together.score("mse"))
    assert alone.fits["fitted"].equals(together.fits["fitted"])


def test_a_store_and_a_saved_result_keep_what_was_shared(tmp_path):
    run(MIXED[2:4], store=tmp_path / "store")
    resumed = assert_as_if_separate(MIXED, store=tmp_path / "store")
    resumed.save(tmp_path / "result")
    assert ev.load(tmp_path / "result").fits.equals(resumed.fits)
    assert resumed.fits["fitted"].tolist() == [0, 3, 0, 3, 3, 3, 3]


def split_and_count(text):
    CALLS[text] += 1
    return text.split()


TEXTS = [f"{'yes' if y > 0 else 'no'} only{at} w{at % 7}" for at, y in enumerate(Y)]


def test_a_text_is_tokenised_once_and_each_vocabulary_is_its_training_rows():
    class Widths(MultinomialNB):
        def fit(self, X, y):
            CALLS[X.shape] += 1
            return super().fit(X, y)

    model = make_pipeline(TfidfVectorizer(analyzer=split_and_count), Widths())
    ev.resample(ev.Task(TEXTS, Y > 0), model, ev.rsmp("cv", folds=4), seed=1, n_jobs=1)
    assert dict.fromkeys(TEXTS, 1) | {(90, 2 + 90 + 7): 4} == CALLS


def test_a_text_that_cannot_be_read_fails_as_it_would_alone():
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    with pytest.raises(ValueError, match="invalid document"):
        ev.resample(ev.Task([*TEXTS[1:], np.nan], Y > 0), model, 3)
    with pytest.raises(ValueError, match="'min_df' parameter"):
        ev.resample(ev.Task(TEXTS, Y > 0), model.set_params(tfidfvectorizer__min_df=-1), 3)
