"""Score 100 million generated rows in flat memory: these metrics keep a state of fixed size."""

import time

import numpy as np

import evaluable as ev

ROWS, BATCH = 100_000_000, 250_000
COEFFICIENTS = np.array([4.0, -4.0], np.float32)


def model(features):
    return features @ COEFFICIENTS


def batches():
    rng = np.random.default_rng(0)
    while True:
        features = rng.random((BATCH, 2), np.float32)
        chance = 1 / (1 + np.exp(-model(features)))
        yield features, rng.random(BATCH, np.float32) < chance


evaluator = ev.Evaluator(model, output="logits")
metrics = ["accuracy", "f1", "mcc", "log_loss", "brier"]

if __name__ == "__main__":
    started = time.perf_counter()
    result = evaluator.evaluate(input_fn=batches, steps=ROWS // BATCH, metrics=metrics)
    print(f"{ROWS:,} rows generated and scored in {time.perf_counter() - started:.1f} s")
    print(result)
