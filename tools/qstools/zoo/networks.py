"""Trained networks from Hugging Face, each with samples prepared as it expects them."""

import sys
from dataclasses import dataclass

import timm
import torch
import transformers

from qstools.catalog import Family, ZooModel
from qstools.samples import Samples
from qstools.zoo.photos import photo_crops
from qstools.zoo.sentences import sentences

TOKENS = 128


@dataclass(frozen=True)
class Network:
    module: torch.nn.Module
    samples: Samples
    output: str = "logits"
    trained: bool = True


class MeanPooled(torch.nn.Module):  # type: ignore[misc]
    """An encoder followed by the mean of its last hidden state over the real tokens."""

    def __init__(self, bert: torch.nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        hidden = self.bert(input_ids, attention_mask).last_hidden_state
        mask = attention_mask.unsqueeze(-1).to(hidden.dtype)
        return (hidden * mask).sum(1) / mask.sum(1)


def _make_lifelike(module: torch.nn.Module, images: torch.Tensor) -> None:
    """Makes a network with random weights export and quantize as a trained one does."""
    # The exporter would share equal biases through Identity nodes, which stop their quantization.
    for name, parameter in module.named_parameters():
        if name.endswith(".bias"):
            torch.nn.init.normal_(parameter, std=0.1)
    # Without real statistics the activations fade to nothing.
    torch.optim.swa_utils.update_bn([images], module)


def _timm_classifier(model: ZooModel, count: int) -> Network:
    architecture = model.weights.removeprefix("timm/")
    trained = True
    try:
        module = timm.create_model(architecture, pretrained=True)
    except OSError as error:
        if not model.speed_only_fallback:
            raise
        print(f"{model.weights}: {error}\nUsing random weights instead.", file=sys.stderr)
        torch.manual_seed(0)
        module = timm.create_model(architecture, pretrained=False)
        trained = False
    crops = photo_crops(count, module.pretrained_cfg["mean"], module.pretrained_cfg["std"])
    if not trained:
        _make_lifelike(module, torch.from_numpy(crops[:32]))
    return Network(module, {"input": crops}, trained=trained)


def _image_transformer(model: ZooModel, count: int) -> Network:
    module = transformers.AutoModelForImageClassification.from_pretrained(
        model.weights, attn_implementation="eager"
    )
    processor = transformers.AutoImageProcessor.from_pretrained(model.weights, use_fast=False)
    return Network(module, {"input": photo_crops(count, processor.image_mean, processor.image_std)})


def _tokenized_sentences(model: ZooModel, count: int) -> Samples:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.weights)
    encoded = tokenizer(
        sentences(count),
        padding="max_length",
        truncation=True,
        max_length=TOKENS,
        return_tensors="np",
    )
    return {name: encoded[name].astype("int64") for name in ("input_ids", "attention_mask")}


def dump_tokenizer(model: ZooModel) -> str:
    """Its tokenizer.json, which not every repository has."""
    return str(transformers.AutoTokenizer.from_pretrained(model.weights).backend_tokenizer.to_str())


def _text_classifier(model: ZooModel, count: int) -> Network:
    module = transformers.AutoModelForSequenceClassification.from_pretrained(
        model.weights, attn_implementation="eager"
    )
    return Network(module, _tokenized_sentences(model, count))


def _text_embedder(model: ZooModel, count: int) -> Network:
    bert = transformers.AutoModel.from_pretrained(model.weights, attn_implementation="eager")
    return Network(MeanPooled(bert), _tokenized_sentences(model, count), output="embedding")


_LOADERS = {
    Family.TIMM_CLASSIFIER: _timm_classifier,
    Family.IMAGE_TRANSFORMER: _image_transformer,
    Family.TEXT_CLASSIFIER: _text_classifier,
    Family.TEXT_EMBEDDER: _text_embedder,
}


def load_network(model: ZooModel, sample_count: int) -> Network:
    return _LOADERS[model.family](model, sample_count)
