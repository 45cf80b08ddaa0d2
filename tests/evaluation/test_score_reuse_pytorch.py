"""Which PyTorch modules and DataLoaders count as the same, when a stored score could be reused."""

import os

import pytest

import evaluable as ev

needed = __import__ if os.environ.get("TORCH") else pytest.importorskip
torch, transformers = needed("torch"), needed("transformers")
nn, data = torch.nn, torch.utils.data

X, Y = torch.linspace(-1, 1, 40).reshape(20, 2), torch.arange(20) % 2


def network(slope=0.1):
    return nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.LeakyReLU(slope), nn.Linear(4, 2))


def is_reused(folder, model, output="logits", **arguments):
    before = len(ev.history(folder, every=True))
    found = ev.Evaluator(model, folder, output=output).evaluate_checkpoints(**arguments)
    assert found["status"].tolist() == ["scored"]
    return len(ev.history(folder, every=True)) == before


def test_a_module_is_known_by_all_but_its_weights(tmp_path):
    ev.save_checkpoint(tmp_path, network(), 1)
    assert not is_reused(tmp_path, network(), x=X, y=Y)
    assert is_reused(tmp_path, network().eval(), x=X.clone(), y=Y)
    assert not is_reused(tmp_path, network(0.5), x=X, y=Y)
    assert not is_reused(tmp_path, network().double(), x=X, y=Y)
    assert not is_reused(tmp_path, network(), x=X + 1, y=Y)


def test_a_score_under_autocast_holds_only_there(tmp_path):
    ev.save_checkpoint(tmp_path, network(), 1)
    with torch.autocast("cpu"):
        assert [is_reused(tmp_path, network(), x=X, y=Y) for _ in range(2)] == [False, True]
    assert not is_reused(tmp_path, network(), x=X, y=Y)


def test_a_hugging_face_model_is_known_by_its_config(tmp_path):
    def bert(**options):
        sizes = {"vocab_size": 20, "dim": 8, "n_layers": 1, "n_heads": 1, "hidden_dim": 8}
        config = transformers.DistilBertConfig(**sizes, **options)
        return transformers.DistilBertForSequenceClassification(config)

    bert().save_pretrained(tmp_path / "checkpoint-1", max_shard_size="4KB")
    batch = {"input_ids": torch.arange(20).reshape(4, 5), "labels": Y[:4]}
    arguments = {"output": None, "input_fn": [transformers.BatchEncoding(batch)]}
    assert not is_reused(tmp_path, bert(), **arguments)
    torch.save({}, tmp_path / "checkpoint-1" / transformers.trainer.OPTIMIZER_NAME)
    assert is_reused(tmp_path, bert(), **arguments)
    assert not is_reused(tmp_path, bert(activation="relu"), **arguments)
    bert().save_pretrained(tmp_path / "checkpoint-1", max_shard_size="4KB")
    assert not is_reused(tmp_path, bert(), **arguments)


@pytest.mark.parametrize(
    ("options", "steps", "is_fixed"),
    [
        ({}, None, True),
        ({}, 2, True),
        ({"shuffle": True}, None, True),
        ({"sampler": data.SubsetRandomSampler(range(3, 18))}, None, True),
        ({"shuffle": True}, 2, False),
        ({"shuffle": True, "drop_last": True}, None, False),
        ({"sampler": data.RandomSampler(X, replacement=True)}, None, False),
        ({"sampler": data.RandomSampler(X, num_samples=12)}, None, False),
    ],
)
def test_a_loader_is_known_if_it_always_gives_the_same_rows(options, steps, is_fixed, tmp_path):
    def reused(labels):
        loader = data.DataLoader(data.TensorDataset(X, labels), batch_size=6, **options)
        return is_reused(tmp_path, network(), input_fn=loader, steps=steps, metrics=["log_loss"])

    ev.save_checkpoint(tmp_path, network(), 1)
    assert [reused(Y), reused(Y), reused(1 - Y)] == [False, is_fixed, False]


def test_a_loader_without_a_length(tmp_path):
    class Rows(data.IterableDataset):
        def __iter__(self):
            return zip(X, Y, strict=True)

    ev.save_checkpoint(tmp_path, network(), 1)
    loader = data.DataLoader(Rows(), batch_size=6)
    assert [is_reused(tmp_path, network(), input_fn=loader) for _ in range(2)] == [False, True]
