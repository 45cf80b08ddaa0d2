"""Predict a holdout set with each fold's model. The second example of mlr3's callback_resample."""

from evaluable import callback_resample, lrn, partition, resample, rsmp, tsk

learner = lrn("classif.rpart")
task = tsk("breast_cancer")
resampling = rsmp("cv", folds=3)


# holdout task callback
def on_resample_before_predict(callback, context):
    pred = context.learner.predict(callback.state.task)
    context.data_extra = {"prediction_holdout": pred}


callback = callback_resample("holdout_task", on_resample_before_predict=on_resample_before_predict)

task_holdout = tsk("breast_cancer")
splits = partition(task, 0.7)
task.filter(splits.train)
task_holdout.filter(splits.test)

callback.state.task = task_holdout

rr = resample(task, learner, resampling, callbacks=callback)
print(rr.data_extra)
