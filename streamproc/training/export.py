"""Exports trained networks as ONNX files, and quantizes their convolutions to 8 bits."""

import copy
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn

INPUT_NAME = "images"


class ByteInput(nn.Module):
    """Wraps a network to take (n, h, w, 3) uint8."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.network(images.permute(0, 3, 1, 2).float() / 255))


class CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[np.ndarray]) -> None:
        self._feeds = ({INPUT_NAME: batch} for batch in batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def export_network(network: nn.Module, path: Path, input_shape: tuple[int, int]) -> None:
    """Write `network` to `path` in floating point. It is traced at `input_shape`, but accepts any height and width."""
    wrapper, example = ByteInput(copy.deepcopy(network)).cpu().eval(), torch.zeros(2, *input_shape, 3).byte()
    axes = {INPUT_NAME: {0: "count", 1: "height", 2: "width"}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(wrapper, (example,), path, input_names=[INPUT_NAME], dynamic_axes=axes, dynamo=False)


def quantize_network(path: Path, batches: Sequence[Tensor], float_modules: Collection[str]) -> None:
    """Quantize the network at `path` in place, to the activation ranges of `batches`, each (n, 3, h, w) in 0..1.

    The modules named in `float_modules`, and everything after the last convolution, stay in floating point.
    """
    arrays = [(255 * batch).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy() for batch in batches]
    for array in arrays:
        array[0, 0, :2] = [[0], [255]]  # fixes the input's quantization step at one level
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    nodes = onnx.load(path).graph.node
    last_convolution = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    float_nodes = [node.name for node in nodes[last_convolution + 1 :]]
    float_nodes += [node.name for node in nodes if not set(node.name.split("/")).isdisjoint(float_modules)]
    quantization.quantize_static(
        path,
        path,
        CalibrationReader(arrays),
        quant_format=quantization.QuantFormat.QDQ,
        op_types_to_quantize=["Conv", "Add", "Relu", "MaxPool", "Resize"],
        nodes_to_exclude=float_nodes,
        per_channel=True,
        reduce_range=True,  # full 8-bit weights overflow on x86 processors without VNNI
        activation_type=quantization.QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
    )
    model = onnx.load(path)
    _remove_input_round_trip(model.graph)
    onnx.save(model, path)


def fold_calibration(path: Path, scale: np.ndarray, offset: np.ndarray) -> None:
    """Change the `attributes` layer of the network at `path` to output `logits * scale + offset`."""
    model = onnx.load(path)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    weight, bias = tensors["network.attributes.weight"], tensors["network.attributes.bias"]
    for tensor, values in (
        (weight, numpy_helper.to_array(weight) * scale[:, None]),
        (bias, numpy_helper.to_array(bias) * scale + offset),
    ):
        tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float32), tensor.name))
    onnx.save(model, path)


def _remove_input_round_trip(graph: onnx.GraphProto) -> None:
    """Feed the bytes to the first convolution directly, in a network that does not normalize its input.

    There, quantization only undoes the division by 255, at a fifth of the detector's cost.
    """
    transpose, cast, divide, quantize = (
        next(node for node in graph.node if node.op_type == op_type)
        for op_type in ("Transpose", "Cast", "Div", "QuantizeLinear")
    )
    if quantize.input[0] == divide.output[0]:
        transpose.output[0] = quantize.output[0]
        for node in cast, divide, quantize:
            graph.node.remove(node)
        graph.initializer.remove(next(tensor for tensor in graph.initializer if tensor.name == divide.input[1]))
