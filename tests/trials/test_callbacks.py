"""The four stages, the context and the state."""

import threading
import traceback

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import evaluable as ev
from evaluable.trials.callbacks import STAGES

TASK = ev.tsk("iris")
JOBS = pytest.mark.parametrize("n_jobs", [1, 2])


def run(callbacks, learner=None, **options):
    return ev.resample(
        TASK,
        learner or ev.lrn("classif.rpart"),
        ev.rsmp("cv", folds=3),
        callbacks,
        seed=0,
        **options,
    )


def at(stage, function):
    return ev.callback_resample("test", **{f"on_resample_{stage}": function})


@JOBS
def test_stages_run_in_order_and_see_what_exists_by_then(n_jobs):
    def noting(stage):
        def note(callback, context):
            seen = callback.id, stage, context.learner.model is not None, context.pdatas is not None
            context.data_extra.setdefault("seen", []).append(seen)
            context.data_extra = {"iteration": context.iteration}

        return note

    result = run(
        [ev.callback_resample(id, **{s: noting(s) for s in STAGES}) for id in "ab"], n_jobs=n_jobs
    )
    seen = [(id, stage, i >= 2, i == 3) for i, stage in enumerate(STAGES) for id in "ab"]
    assert result.data_extra == [{"seen": seen, "iteration": i} for i in range(3)]


@JOBS
def test_a_change_to_the_learner_stays_in_its_iteration(n_jobs):
    def change(callback, context):
        context.learner.state["mine"] = context.iteration
        if context.iteration == 0:
            context.learner.set_params(max_depth=1)
        if context.iteration == 1:
            context.learner = shared

    learner, shared = ev.lrn("classif.rpart"), GaussianNB()
    result = run(at("begin", change), learner, n_jobs=n_jobs, store_models=True)
    assert [getattr(each.model, "max_depth", "bayes") for each in result.learners] == [
        1,
        "bayes",
        30,
    ]
    assert [each.state.mine for each in result.learners] == [0, 1, 2]
    assert (learner.get_params()["max_depth"], learner.model, learner.state) == (30, None, {})
    assert not hasattr(shared, "classes_")


def test_models_are_discarded_unless_stored():
    learner = run(None).learners[0]
    assert learner.model is None
    assert learner.state.train_time > 0
    with pytest.raises(ValueError, match="store_models=True"):
        learner.predict(TASK)


def test_predictions_left_in_pdatas_are_scored():
    def cheat(callback, context):
        context.pdatas["test"].response = context.pdatas["test"].truth

    assert run(at("end", cheat), DummyClassifier()).aggregate() == {"accuracy": 1}


@pytest.mark.parametrize(
    "misuse",
    [
        lambda callback, context: setattr(context, "task", TASK),
        lambda callback, context: setattr(context, "iteration", 0),
        lambda callback, context: setattr(context, "learner", GaussianNB()),
        lambda callback, context: setattr(context, "data_extras", {}),
        lambda callback, context: context.task.filter([0]),
        lambda callback, context: context.resampling.instantiate(TASK),
    ],
)
def test_what_is_read_only(misuse):
    with pytest.raises(AttributeError):
        run(at("end", misuse))


def test_one_job_runs_here_with_the_callers_state():
    callback = at(
        "end", lambda callback, context: callback.state.threads.append(threading.get_ident())
    )
    callback.state["threads"] = []
    run(callback)
    assert callback.state.threads == [threading.get_ident()] * 3


def test_several_jobs_copy_the_state_and_say_once_that_writes_are_lost():
    def count(callback, context):
        callback.state.seen.append(1)
        context.data_extra = {"seen": len(callback.state.seen)}

    callback = at("end", count)
    callback.state.seen = [threading.Lock()]
    with pytest.warns(UserWarning, match="discarded") as caught:
        assert run(callback, n_jobs=2).data_extra == [{"seen": 2}] * 3
    assert (len(caught), len(callback.state.seen)) == (1, 1)


def test_reading_the_state_loses_nothing():
    def read(callback, context):
        with callback.state.lock:
            context.data_extra = {"rows": len(context.learner.predict(callback.state.task))}

    callback = at("end", read)
    fitted = ev.lrn("classif.rpart").train(TASK)
    callback.state = {
        "task": TASK,
        "lock": threading.Lock(),
        "frame": TASK.features(),
        "model": fitted,
        "nan": float("nan"),
    }
    assert run(callback, n_jobs=2).data_extra == [{"rows": 150}] * 3


class Unusual(Exception):
    pass


@JOBS
@pytest.mark.parametrize("stage", [*STAGES, "train", "predict"])
def test_an_exception_arrives_as_itself(n_jobs, stage):
    raised = []

    def misbehave(*arguments):
        raised.append(Unusual())
        raise raised[-1]

    method = {"train": "fit", "predict": "predict"}.get(stage)
    learner = type("Failing", (GaussianNB,), {method: misbehave} if method else {})()
    callback = None if method else ev.callback_resample("mine", **{stage: misbehave})
    with pytest.raises(Unusual) as caught:
        run(callback, learner, n_jobs=n_jobs)
    assert any(caught.value is error for error in raised)
    assert traceback.extract_tb(caught.tb)[-1].name == "misbehave"
    assert caught.match(f"raised in iteration [01], at the stage {stage}")


@pytest.mark.parametrize("function", [lambda context: None, lambda context, callback: None, 3])
def test_signatures_are_checked_at_once(function):
    with pytest.raises(TypeError, match=r"\(callback, context\)"):
        at("end", function)


def test_several_stock_callbacks_at_once():
    keys = ["holdout_task", "model_extractor"]
    assert [callback.id for callback in ev.clbks(keys)] == keys
