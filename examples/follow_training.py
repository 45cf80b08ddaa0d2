"""One process trains and saves checkpoints while another scores each as it appears."""

import multiprocessing
import tempfile

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier

import evaluable as ev

STEPS = 300
X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0)


def train(folder):
    model = MLPClassifier(32, learning_rate_init=0.02, random_state=0)
    for step in range(1, STEPS + 1):
        model.partial_fit(X_train, y_train, classes=range(10))
        if step % 50 == 0:
            ev.save_checkpoint(folder, model, step)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        trainer = multiprocessing.get_context("spawn").Process(target=train, args=[folder])
        trainer.start()
        experiment = ev.Experiment(
            ev.Evaluator(model_dir=folder),
            eval_input_fn=[(X_test, y_test)],
            eval_metrics=["log_loss", "accuracy"],
            train_steps=STEPS,
        )
        found = experiment.continuous_eval(timeout=60)
        trainer.join()
    print(found.history.drop(columns="evaluated_at").to_string(index=False))
    print(f"best: step {found.best['global_step']}")
