"""Trains the example on Fashion-MNIST, quantizes it, and prints the accuracy of both models."""

import argparse
import gzip
import math
import sys
from pathlib import Path

import numpy as np
import torch

from qstools.example.network import make_network
from qstools.export import export_model
from qstools.files import SOURCE_ROOT, atomic_path
from qstools.peer import open_session, quantize, run_samples
from qstools.samples import Array, save_samples

DATASET = Path("/usr/share/datasets/fashion-mnist")
INPUT = "image"
OUTPUT = "logits"
EPOCHS = 3
BATCH = 64
CALIBRATION_IMAGES = 256
SHIPPED_SAMPLES = 400


def _read_idx(name: str, header_bytes: int) -> Array:
    return np.frombuffer(gzip.decompress((DATASET / name).read_bytes()), np.uint8)[header_bytes:]


def _load_split(split: str) -> tuple[Array, Array]:
    """Returns images scaled to [0, 1], and their labels."""
    pixels = _read_idx(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)
    labels = _read_idx(f"{split}-labels-idx1-ubyte.gz", 8)
    return pixels.astype(np.float32) / np.float32(255), labels.astype(np.int64)


def _train(images: torch.Tensor, labels: torch.Tensor) -> torch.nn.Module:
    torch.manual_seed(0)
    # The order of a parallel sum, and so the weights, would depend on the number of cores.
    torch.set_num_threads(1)
    network = make_network()
    steps = math.ceil(len(images) / BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=4e-3, epochs=EPOCHS, steps_per_epoch=steps, pct_start=0.2
    )
    for epoch in range(EPOCHS):
        total = 0.0
        for batch in torch.randperm(len(images)).split(BATCH):
            loss = torch.nn.functional.cross_entropy(network(images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch + 1} of {EPOCHS}: loss {total / steps:.3f}", file=sys.stderr)
    return network


def _print_accuracy(models: list[Path], images: Array, labels: Array) -> None:
    print(f"| Model | {len(images):,} test images | The {SHIPPED_SAMPLES} samples here |")
    print("|---|---|---|")
    for model in models:
        logits = run_samples(open_session(model, optimize=False), {INPUT: images})[OUTPUT]
        right = logits.argmax(1) == labels
        print(f"| `{model.name}` | {right.mean():.2%} | {right[:SHIPPED_SAMPLES].mean():.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/make-example", description=__doc__)
    parser.add_argument(
        "dir", nargs="?", type=Path, default=SOURCE_ROOT / "data/example", help="where to write"
    )
    folder = parser.parse_args().dir
    float_path = folder / "fashion.fp32.onnx"
    quantized_path = folder / "fashion.qdq-s8.onnx"

    train_images, train_labels = _load_split("train")
    network = _train(torch.from_numpy(train_images), torch.from_numpy(train_labels))
    calibration = {INPUT: train_images[:CALIBRATION_IMAGES]}
    export_model(network, calibration, OUTPUT, float_path)
    quantize(float_path, quantized_path, calibration)

    images, labels = _load_split("t10k")
    save_samples(folder / "fashion.samples.npz", {INPUT: images[:SHIPPED_SAMPLES]}, compressed=True)
    with atomic_path(folder / "fashion.labels.npy") as scratch:
        np.save(scratch, labels[:SHIPPED_SAMPLES])
    _print_accuracy([float_path, quantized_path], images, labels)


if __name__ == "__main__":
    main()
