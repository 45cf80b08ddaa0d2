"""Keep the features that each fold's tree uses. The first example of mlr3's callback_resample."""

from evaluable import callback_resample, lrn, resample, rsmp, tsk

learner = lrn("classif.rpart")
task = tsk("breast_cancer")
resampling = rsmp("cv", folds=3)


# save selected features callback
def on_resample_end(callback, context):
    context.learner.state.selected_features = context.learner.selected_features()


callback = callback_resample("selected_features", on_resample_end=on_resample_end)

rr = resample(task, learner, resampling, callbacks=callback)
print(rr.learners[0].state.selected_features)
