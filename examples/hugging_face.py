"""Scores a Hugging Face classifier. It needs torch and transformers, and downloads 270 MB."""

from torch.utils.data import DataLoader
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DataCollatorWithPadding

import evaluable as ev

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
# Model-written and model-labelled: 1 is positive.
REVIEWS = [
    ("A warm, funny film that earns its ending.", 1),
    ("The cast is superb and the pace never drops.", 1),
    ("I left the cinema smiling.", 1),
    ("Two hours of noise with nothing to say.", 0),
    ("The jokes fall flat and the plot is worse.", 0),
    ("I kept looking at my watch, bored stiff.", 0),
]

tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForSequenceClassification.from_pretrained(NAME)
rows = [{**tokenizer(text), "label": label} for text, label in REVIEWS]
loader = DataLoader(rows, batch_size=4, collate_fn=DataCollatorWithPadding(tokenizer))

result = ev.Evaluator(model).evaluate(input_fn=loader)
print(result)
