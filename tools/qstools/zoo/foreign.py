"""Models that others have exported: from the Hugging Face hub, and by PyTorch's dynamo exporter."""

import sys
import tempfile
from pathlib import Path

import huggingface_hub
import numpy as np
import timm
import torch
import transformers

from qstools.samples import Samples, save_samples

MINILM = "Xenova/all-MiniLM-L6-v2"
PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
GPT2 = "openai-community/gpt2"
SENTENCE = "Quantized models are smaller, and they should be faster too."


def _link(repository: str, file: str, path: Path) -> None:
    """The hub's cache is a web of symbolic links, and the model stays in it."""
    if not path.exists():
        path.unlink(missing_ok=True)
        path.symlink_to(huggingface_hub.hf_hub_download(repository, file))


def _make_minilm(folder: Path) -> None:
    sample = dict(transformers.AutoTokenizer.from_pretrained(MINILM)(SENTENCE, return_tensors="np"))
    save_samples(folder / "minilm.npz", sample)
    _link(MINILM, "tokenizer.json", folder / "minilm.tokenizer.json")
    for file in huggingface_hub.list_repo_files(MINILM):
        if file.endswith(".onnx"):
            form = Path(file).stem.removeprefix("model").lstrip("_") or "fp32"
            _link(MINILM, file, folder / f"minilm.{form}.onnx")


def _make_piper(folder: Path) -> None:
    _link(*PIPER, folder / "piper.fp32.onnx")


def _export(network: torch.nn.Module, sample: Samples, path: Path) -> None:
    """With a free last axis for token ids, and weights in the file that the exporter names."""
    ((name, array),) = sample.items()
    free = {1: torch.export.Dim.DYNAMIC} if array.dtype == np.int64 else None
    save_samples(path.with_name(path.name.split(".")[0] + ".npz"), sample)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        torch.onnx.export(
            network.eval(),
            (torch.from_numpy(array),),
            Path(scratch) / path.name,
            input_names=[name],
            dynamic_shapes=(free,),
            dynamo=True,
            verbose=False,
        )
        for made in sorted(Path(scratch).iterdir(), reverse=True):
            made.replace(path.parent / made.name)


def _make_resnet18(folder: Path) -> None:
    if not (path := folder / "resnet18-dynamo.fp32.onnx").exists():
        image = np.random.default_rng(0).normal(size=(1, 3, 224, 224)).astype(np.float32)
        _export(timm.create_model("resnet18.a1_in1k", pretrained=True), {"image": image}, path)


class _Logits(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.gpt2 = transformers.AutoModelForCausalLM.from_pretrained(GPT2)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.gpt2(ids, attention_mask=torch.ones_like(ids), use_cache=False).logits


def _make_gpt2(folder: Path) -> None:
    _link(GPT2, "tokenizer.json", folder / "gpt2-dynamo.tokenizer.json")
    if not (path := folder / "gpt2-dynamo.fp32.onnx").exists():
        tokens = transformers.AutoTokenizer.from_pretrained(GPT2)(SENTENCE, return_tensors="np")
        _export(_Logits(), {"input_ids": tokens["input_ids"]}, path)


def make_foreign_models(folder: Path) -> int:
    """Makes NAME.FORM.onnx, and NAME.npz with one sample. Returns the exit status."""
    folder.mkdir(parents=True, exist_ok=True)
    status = 0
    for make in (_make_minilm, _make_piper, _make_resnet18, _make_gpt2):
        try:
            make(folder)
        except OSError as error:
            print(f"tools/zoo: {error}", file=sys.stderr)
            status = 2
    return status
