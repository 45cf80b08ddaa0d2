"""Real PyTorch and Hugging Face models. `make test TORCH=1` may not skip these."""

import os
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import evaluable as ev
from support import ROOT, assert_close

needed = __import__ if os.environ.get("TORCH") else pytest.importorskip
torch, transformers = needed("torch"), needed("transformers")
nn, data, cross_entropy = torch.nn, torch.utils.data, torch.nn.functional.cross_entropy

torch.manual_seed(0)
X, Y = torch.randn(50, 4), torch.randint(3, (50,))
LOADER = data.DataLoader(data.TensorDataset(X, Y), batch_size=16)
TOKENS = torch.randint(20, (10, 7))


def network(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 3))


def loss_of(model, features=X):
    with torch.no_grad():
        return cross_entropy(model.eval()(features).double(), Y).item()


def score(model, folder=None, load=None, **arguments):
    return ev.Evaluator(model, folder, load=load, output="logits").evaluate(
        **arguments or {"input_fn": LOADER}
    )


def test_a_module_runs_without_gradients_and_gets_its_flags_back():
    model, modes = network(), []
    model[1].eval()
    model.register_forward_hook(
        lambda *_: modes.append((model[2].training, not torch.is_grad_enabled()))
    )
    result = score(model)
    with pytest.raises(ValueError, match="class"):
        score(model, x=X, y=Y + 5)
    assert set(modes) == {(False, True)}
    assert [part.training for part in model.modules()] == [True, True, False, True, True]
    assert_close(result["loss"], loss_of(model), 1e-6)


@pytest.mark.parametrize(
    "form",
    [
        lambda: {"x": X.clone().requires_grad_(), "y": Y},
        lambda: {"x": X.double().numpy(), "y": Y.numpy()},
        lambda: {"x": pd.DataFrame(X.numpy()), "y": Y.tolist()},
        lambda: {"x": iter(X), "y": iter(Y)},
        lambda: {"x": {"input": X, "id": torch.arange(50)}, "y": Y},
    ],
)
def test_forms_of_features(form):
    assert_close(score(network(), **form(), batch_size=16)["loss"], loss_of(network()), 1e-6)


def test_a_loader_as_x_points_to_input_fn():
    with pytest.raises(ValueError, match="input_fn"):
        score(network(), x=LOADER)


def test_bfloat16_and_outputs_with_gradients():
    model = network().bfloat16()
    assert_close(score(model, x=X, y=Y)["loss"], loss_of(model, X.bfloat16()))
    assert_close(
        score(lambda x: model(x.bfloat16()), x=X, y=Y)["loss"], loss_of(model, X.bfloat16())
    )


class Two(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight, self.devices = nn.Parameter(torch.ones(1)), []

    def forward(self, left, right):
        self.devices.append({left.device.type, right.device.type, self.weight.device.type})
        return {"response": torch.zeros(len(left))}


def test_batches_go_to_the_device_of_the_module():
    model = Two().to("meta")
    for features in ((X, X), {"right": X, "left": X.numpy()}):
        ev.Evaluator(model).evaluate(input_fn=[(features, Y)])
    assert model.devices == [{"meta"}] * 2


def test_another_device_gets_a_copy():
    model, devices = Two(), []
    model.register_forward_hook(lambda twin, *_: devices.extend(twin.devices))
    ev.Evaluator(model, device="meta").evaluate(input_fn=[((X, X), Y)])
    assert (devices, model.weight.device.type) == ([{"meta"}], "cpu")


def test_weights_load_into_a_copy_and_must_all_be_there(tmp_path):
    model, trained = network(0), network(1)
    ev.save_checkpoint(tmp_path, nn.DataParallel(trained), 7)
    assert_close(score(model, tmp_path)["loss"], loss_of(trained), 1e-6)
    assert loss_of(model) == loss_of(network(0))
    ev.save_checkpoint(
        tmp_path, {k: v for k, v in trained.state_dict().items() if k != "3.bias"}, 8
    )
    with pytest.raises(ValueError, match=r"lacks the weights 3\.bias"):
        score(model, tmp_path)


@pytest.mark.parametrize("name", ["model-500.pt", "epoch=3-step=500.ckpt"])
def test_torch_files_need_load(name, tmp_path):
    weights = network(1).state_dict()
    torch.save(
        {"state_dict": weights, "global_step": 500} if "epoch" in name else weights, tmp_path / name
    )
    with pytest.raises(ValueError, match=r"load=torch\.load"):
        score(network(), tmp_path)
    result = score(network(), tmp_path, torch.load)
    assert_close([result["loss"], result["global_step"]], [loss_of(network(1)), 500], 1e-6)


def bert(seed, kind="SequenceClassification", **options):
    torch.manual_seed(seed)
    sizes = {
        "vocab_size": 20,
        "dim": 8,
        "n_layers": 1,
        "n_heads": 1,
        "hidden_dim": 8,
        "initializer_range": 0.5,
    }
    return getattr(transformers, f"DistilBertFor{kind}")(
        transformers.DistilBertConfig(**sizes, **options)
    )


def gpt(seed):
    torch.manual_seed(seed)
    sizes = {"vocab_size": 20, "n_embd": 8, "n_layer": 1, "n_head": 1, "initializer_range": 0.5}
    return transformers.GPT2LMHeadModel(
        transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    )


MODELS = {
    "texts": (bert, TOKENS[:, 0] % 2),
    "values": (lambda seed: bert(seed, num_labels=1, problem_type="regression"), TOKENS[:, 0] / 7),
    "tokens": (
        lambda seed: bert(seed, "TokenClassification"),
        torch.where(TOKENS > 15, -100, TOKENS % 2),
    ),
    "next token": (gpt, torch.where(TOKENS > 15, -100, TOKENS)),
}


@pytest.mark.parametrize("kind", MODELS)
def test_hugging_face_models_and_folders_give_their_own_loss(kind, tmp_path):
    make, labels = MODELS[kind]
    model, whole = (
        make(1),
        {"input_ids": TOKENS, "attention_mask": torch.ones_like(TOKENS), "labels": labels},
    )
    batches = [
        transformers.BatchEncoding({key: part[rows] for key, part in whole.items()})
        for rows in (slice(3), slice(3, None))
    ]
    model.save_pretrained(tmp_path / "theirs/checkpoint-500")
    ev.save_checkpoint(tmp_path / "ours", model, 500)
    evaluators = [
        ev.Evaluator(model),
        *(ev.Evaluator(make(2), tmp_path / name) for name in ("theirs", "ours")),
    ]
    losses = [evaluator.evaluate(input_fn=batches)["loss"] for evaluator in evaluators]
    assert_close(losses, np.full(3, model.eval()(**whole).loss.item()), 1e-5)


@pytest.mark.skipif(not os.environ.get("TORCH"), reason="downloads a model")
def test_the_hugging_face_example():
    try:
        result = runpy.run_path(str(ROOT / "examples/hugging_face.py"))["result"]
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    assert result["accuracy"] == result["roc_auc"] == 1


def test_an_encoder_decoder_gets_its_labels():
    sizes = {"vocab_size": 20, "d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 1}
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(**sizes, decoder_start_token_id=0)
    )
    batch = {"input_ids": TOKENS, "labels": TOKENS.flip(1)[:, :4].contiguous()}
    assert_close(
        ev.Evaluator(model).evaluate(input_fn=[batch])["loss"],
        model.eval()(**batch).loss.item(),
        1e-5,
    )


def test_a_wrapped_language_model_and_labels_that_are_already_shifted():
    class Wrapper(nn.Sequential):
        def forward(self, **keywords):
            return self[0](**keywords)

    model = gpt(0).eval()
    want = model(input_ids=TOKENS, labels=TOKENS).loss.item()
    for batch in (
        {"input_ids": TOKENS, "labels": TOKENS},
        {"input_ids": TOKENS[:, :-1], "labels": TOKENS[:, 1:]},
    ):
        for each in (model, Wrapper(model)):
            assert_close(ev.Evaluator(each).evaluate(input_fn=[batch])["loss"], want, 1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: transformers.XLMWithLMHeadModel(
            transformers.XLMConfig(vocab_size=20, emb_dim=8, n_layers=1, n_heads=1)
        ),
        lambda: transformers.XLNetLMHeadModel(
            transformers.XLNetConfig(vocab_size=20, d_model=8, n_layer=1, n_head=1, d_inner=8)
        ),
        lambda: transformers.BartForCausalLM(
            transformers.BartConfig(
                vocab_size=20, d_model=8, decoder_layers=1, decoder_attention_heads=1
            )
        ),
        lambda: bert(0, "MaskedLM"),
        lambda: gpt(0),
    ],
    ids=["XLM", "XLNet", "BART's decoder", "masked", "GPT-2"],
)
def test_labels_are_shifted_where_the_models_own_loss_shifts_them(make):
    model, mask = make().eval(), (torch.arange(7) < 3 + TOKENS[:, :1] % 5).long()
    for weights in model.parameters():
        weights.data.normal_(0, 0.5)
    features = {"input_ids": TOKENS, "attention_mask": mask}
    want = model(**features, labels=TOKENS.masked_fill(mask == 0, -100)).loss.item()
    got = ev.Evaluator(model).evaluate(input_fn=[features | {"labels": TOKENS}], metrics="log_loss")
    assert_close(got["log_loss"], want, 1e-5)


def test_a_function_around_a_causal_model_says_so():
    model, batch = gpt(0).eval(), {"input_ids": TOKENS, "labels": TOKENS}
    with pytest.raises(ValueError, match="shift_labels="):
        ev.Evaluator(lambda _: model(TOKENS)).evaluate(input_fn=[(None, TOKENS)])
    got = ev.Evaluator(lambda x: model(**x), shift_labels=True).evaluate(input_fn=[batch])
    assert_close(got["loss"], model(**batch).loss.item(), 1e-5)


def test_a_mask_in_a_tuple_goes_by_the_name_of_its_parameter():
    class Wrapper(nn.Sequential):
        def forward(self, tokens, attention_mask):
            return self[0](input_ids=tokens, attention_mask=attention_mask).logits

    mask = (torch.arange(7) < 3 + TOKENS[:, :1] % 5).long()
    causal, tagger = gpt(0).eval(), bert(0, "TokenClassification").eval()
    for model, inner, labels in ((Wrapper(causal), causal, TOKENS), (tagger, tagger, TOKENS % 2)):
        want = inner(TOKENS, attention_mask=mask, labels=labels.masked_fill(mask == 0, -100)).loss
        evaluator = ev.Evaluator(model, output="logits", label_key=2)
        got = evaluator.evaluate(input_fn=[(TOKENS, mask, labels)])["loss"]
        assert_close(got, want.item(), 1e-5)
    with pytest.raises(ValueError, match="make each batch a dict"):
        ev.Evaluator(causal, label_key=2).evaluate(input_fn=[(TOKENS, mask, TOKENS)])


def test_causal_labels_under_a_key_or_as_floats():
    model, spec = gpt(0).eval(), ev.MetricSpec("log_loss", label_key="lm")
    want = model(TOKENS, labels=TOKENS).loss.item()
    for labels, metric in (({"lm": TOKENS}, spec), (TOKENS.float(), "log_loss")):
        got = ev.Evaluator(model).evaluate({"input_ids": TOKENS}, labels, metrics=[metric])
        assert_close(got["log_loss"], want, 1e-5)


@pytest.mark.parametrize("problem", [None, "multi_label_classification"])
def test_a_multilabel_model_has_no_padded_labels(problem):
    labels = 7 if problem else 4
    model = bert(0, num_labels=labels, problem_type=problem).eval()
    mask = (torch.arange(7) < 3 + TOKENS[:, :1] % 5).long()
    batch = {"input_ids": TOKENS, "attention_mask": mask, "labels": TOKENS[:, :labels] % 2}
    got = ev.Evaluator(model).evaluate(input_fn=[batch], metrics=["log_loss", "f1_micro"])
    want = model(**batch | {"labels": batch["labels"].float()}).loss.item()
    assert_close(got["log_loss"], want, 1e-5)


def test_as_many_tokens_as_tags():
    model, labels = bert(0, "TokenClassification", num_labels=7).eval(), TOKENS.flip(0) % 7
    batch = {"input_ids": TOKENS, "labels": labels}
    got = ev.Evaluator(model).evaluate(input_fn=[batch])["loss"]
    assert_close(got, model(**batch).loss.item(), 1e-5)


def test_a_query_column_ranks_and_stays_out_of_the_model():
    model, queries = bert(0, num_labels=1).eval(), list("aaaaabbbbb")
    batch = {"input_ids": TOKENS, "query": queries, "labels": torch.arange(10) % 2}
    got = ev.Evaluator(model, output="score").evaluate(input_fn=[batch], metrics="mrr")["mrr"]
    assert got == ev.metrics.mrr(batch["labels"], model(TOKENS).logits, query=queries)


def test_a_module_takes_the_only_feature_of_a_dict():
    evaluator = ev.Evaluator(network(), output="logits", label_key="label")
    got = evaluator.evaluate(input_fn=[{"image": X, "label": Y}])["loss"]
    assert_close(got, loss_of(network()), 1e-6)


def test_a_lazy_module_can_be_trained_afterwards():
    model = nn.LazyLinear(3)
    score(model)
    model(X).sum().backward()
    assert all(weights.grad is not None for weights in model.parameters())


def test_one_label_could_be_a_value_or_a_logit():
    model, batch = (
        bert(0, num_labels=1),
        {"input_ids": TOKENS, "labels": (TOKENS[:, 0] % 2).float()},
    )
    with pytest.raises(ValueError, match="output="):
        ev.Evaluator(model).evaluate(input_fn=[batch])
    got = ev.Evaluator(model, output="response").evaluate(input_fn=[batch])["loss"]
    assert_close(got, model.eval()(**batch).loss.item(), 1e-5)


def test_a_squeezed_last_row_and_a_kept_activation(tmp_path):
    class Squeezed(nn.Linear):
        def forward(self, features):
            self.kept = super().forward(features)
            return self.kept.squeeze()

    model = Squeezed(4, 3)
    want = loss_of(model)
    model(X), ev.save_checkpoint(tmp_path, nn.ModuleDict({"net": model}), 1)
    assert_close(score(model, tmp_path, x=X, y=Y, batch_size=49)["loss"], want, 1e-6)


def test_ranks_merge_their_accumulators():
    command = [sys.executable, ROOT / "examples/torch_distributed.py"]
    printed = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=True
    ).stdout
    rows, merged, whole = printed.splitlines()[-1].split()
    assert (rows, merged) == ("10001", whole)


def test_shards_on_threads_share_a_module():
    model, batches = network(), list(LOADER)
    result = ev.Evaluator(model, output="logits").evaluate_shards(
        [batches[:1], batches[1:]], n_jobs=2
    )
    assert model.training
    assert_close(result["loss"], loss_of(model), 1e-6)
