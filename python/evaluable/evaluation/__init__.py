"""`Evaluable` and `Evaluator`: a fitted model scored over batches."""
