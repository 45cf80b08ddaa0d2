"""Hugging Face's transformers: what its models take and return. The library is optional."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

# Columns that say how to score a row. A model would pass them on to its attention layers.
NOT_FOR_MODELS = ("query", "sample_weight")


def models_in(module: Any) -> list[Any]:
    """Returns the Hugging Face models inside a PyTorch module, the outermost first."""
    if "transformers.modeling_utils" not in sys.modules:
        return []
    base = sys.modules["transformers.modeling_utils"].PreTrainedModel
    return [part for part in module.modules() if isinstance(part, base)]


def language_model_in(module: Any) -> Any:
    """Returns the outermost model inside a module that generates text, or `None`."""
    return next((each for each in models_in(module) if each.can_generate()), None)


def is_encoder_decoder(model: Any) -> bool:
    return bool(model.config.is_encoder_decoder)


def own_loss_shifts_labels(model: Any) -> bool:
    """Returns whether the model's loss compares each position with the next position's label.

    No attribute says so. The model is therefore asked for the loss of a text in which only the
    first token has a label. A loss that shifts the labels then has nothing to score.
    """
    torch = sys.modules["torch"]
    tokens = torch.ones((1, 4), dtype=torch.long, device=model.device)
    labels = torch.full_like(tokens, -100)
    labels[0, 0] = 0
    try:
        with torch.no_grad():
            output = model(input_ids=tokens, labels=labels, return_dict=True)
        loss = float(output["loss"])
    except Exception as error:
        raise ValueError(
            f"cannot tell whether the loss of {type(model).__name__} shifts its labels; pass "
            "shift_labels=True if each position predicts the next token, or else False"
        ) from error
    return math.isnan(loss) or loss == 0


def is_causal_output(output: Any) -> bool:
    kind = type(output)
    return kind.__module__.startswith("transformers.") and "CausalLM" in kind.__name__


def require_no_cache(model: Any, parameters: Sequence[str]) -> None:
    """Raises `ValueError` if a feature passed by position would land in the cache parameter."""
    if "past_key_values" in parameters or "cache" in parameters:
        raise ValueError(
            f"by position, {type(model).__name__} would take these features for "
            f"{', '.join(parameters)}; make each batch a dict, such as "
            "{'input_ids': ..., 'attention_mask': ..., 'labels': ...}"
        )


def mask_of_labels(features: Mapping[Any, Any], has_encoder: bool) -> Any:
    """Returns the mask that is 0 where the labels are padding, or `None`."""
    labels_are_for_decoder = has_encoder or "decoder_input_ids" in features
    return features.get("decoder_attention_mask" if labels_are_for_decoder else "attention_mask")


def with_meaning(output: Mapping[str, Any], config: Any) -> Any:
    """Returns a model's output keyed by what its "logits" really are, or bare if unknown."""
    problem = getattr(config, "problem_type", "")
    if problem == "regression":
        return {"response": output["logits"]}
    # With a single label, the "logits" may be predicted values or log-odds.
    has_one_label = getattr(config, "num_labels", 0) == 1 == output["logits"].shape[-1]
    return output["logits"] if problem is None and has_one_label else output


def is_multilabel(config: Any) -> bool:
    return getattr(config, "problem_type", None) == "multi_label_classification"
