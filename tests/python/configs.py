"""Applies a config, given as keywords, to a model and its calibration samples."""

import numpy as np
import onnx
import yaml


def configure(cli, feeds, **config):
    (cli.folder / "config.yaml").write_text(yaml.safe_dump({"version": 1, **config}))
    np.savez(cli.folder / "samples.npz", **feeds)
    return ("--config", "config.yaml", "--calibration-data", "samples.npz")


def export(cli, model, feeds, **config):
    path = cli.export(model, *configure(cli, feeds, **config))
    exported = onnx.load(path)
    if exported.graph.output[0].type.tensor_type.HasField("shape"):
        onnx.checker.check_model(exported, full_check=True)
    return path


def findings(cli, model, feeds, **config):
    """By code, with those that need data."""
    options = (*configure(cli, feeds, **config), "--data", "samples.npz")
    return {f["code"]: f for f in cli.json("inspect", cli.save(model), *options)["findings"]}


def ops(path):
    return [node.op_type for node in onnx.load(path).graph.node]
