"""`Learner`, which trains an estimator on a task, and `Prediction`, which holds its output."""
