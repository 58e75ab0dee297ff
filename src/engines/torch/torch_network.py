"""The kernels for the ops of neural networks. What an op works out on the way rides on its result, as `extras`."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn import functional

if TYPE_CHECKING:
    from collections.abc import Callable

    Node = dict[str, Any]
    Kernel = Callable[..., Tensor]

aten = torch.ops.aten
LEAKY_SLOPE = 0.1


def with_extras(results: tuple[Any, ...]) -> Any:
    results[0].extras = results[1:]
    return results[0]


def activation(node: Node) -> Kernel:
    in_place = node["ownsInput"]
    kernels: dict[str, Kernel] = {
        "relu": torch.relu_ if in_place else torch.relu,
        "relu6": partial(functional.relu6, inplace=in_place),
        "leakyRelu": partial(functional.leaky_relu, negative_slope=LEAKY_SLOPE, inplace=in_place),
        "gelu": functional.gelu,
        "sigmoid": torch.sigmoid,
    }
    return kernels[node["kind"]]


ACTIVATION_GRADIENTS: dict[str, Kernel] = {
    "relu": lambda gradient, y: aten.threshold_backward(gradient, y, 0),
    "relu6": lambda gradient, y: aten.hardtanh_backward(gradient, y, 0, 6),
    "gelu": aten.gelu_backward,
}


def add_scaled(node: Node) -> Kernel:
    factor, over = node["factor"], node.get("overwrites")
    if over is None:
        return partial(torch.add, alpha=factor)
    return lambda *terms: torch.add(terms[0], terms[1], alpha=factor, out=terms[over])


def conv_settings(node: Node) -> Node:
    return {name: node[name] for name in ("stride", "padding", "groups")}


def conv_transpose(node: Node) -> Kernel:
    unreached = [(side + 2 * node["padding"] - node["size"]) % node["stride"] for side in node["shape"][2:]]
    if len(node["inputs"]) == 3:
        return partial(torch.conv_transpose2d, output_padding=unreached, **conv_settings(node))
    # The same sums, by the kernels that autograd would choose.
    return lambda gradient, weight: conv_backward(node, gradient, blank(node, weight), weight, 0)


def blank(node: Node, like: Tensor) -> Tensor:
    """In the layout of `like`, or it would be copied into that."""
    layout = torch.channels_last if like.stride(1) == 1 else torch.contiguous_format
    return torch.empty(node["shape"], dtype=like.dtype, device=like.device, memory_format=layout)


def conv_backward(node: Node, gradient: Tensor, x: Tensor, weight: Tensor, wanted: int) -> Any:
    """The gradient for x (0) or for the weight (1). Of that one, only the shape is read."""
    window = [node["stride"]] * 2, [node["padding"]] * 2, [1, 1]
    mask = [wanted == 0, wanted == 1, False]
    return aten.convolution_backward(gradient, x, weight, None, *window, False, [0, 0], node["groups"], mask)[wanted]


def pool_window(node: Node) -> list[list[int]]:
    return [[node[name]] * 2 for name in ("size", "stride", "padding")]


def max_pool(node: Node) -> Kernel:
    window = pool_window(node)
    return lambda x: with_extras(aten.max_pool2d_with_indices(x, *window))


def max_pool_gradient(node: Node) -> Kernel:
    window = pool_window(node)
    return lambda gradient, x, y: aten.max_pool2d_with_indices_backward(gradient, x, *window, [1, 1], False, *y.extras)


def batch_norm(node: Node) -> Kernel:
    epsilon = node["epsilon"]
    if len(node["inputs"]) == 5:
        return lambda x, scale, shift, mean, var: torch.batch_norm(x, scale, shift, mean, var, False, 0, epsilon, True)
    return lambda x, scale, shift: with_extras(torch.native_batch_norm(x, scale, shift, None, None, True, 0.0, epsilon))


def layer_norm(node: Node) -> Kernel:
    width, epsilon = node["shape"][1:], node["epsilon"]
    return lambda x, scale, shift: with_extras(torch.native_layer_norm(x, width, scale, shift, epsilon))


def norm_gradient(node: Node) -> Kernel:
    width, epsilon, every = node["shape"][1:], node["epsilon"], [True] * 3
    if node["of"] == "batchNorm":
        return lambda gradient, x, scale, *kept: with_extras(
            aten.native_batch_norm_backward(gradient, x, scale, None, None, *kept, True, epsilon, every)
        )
    # The scale stands in for the shift, of which only the shape is read.
    return lambda gradient, x, scale, *kept: with_extras(
        aten.native_layer_norm_backward(gradient, x, width, *kept, scale, scale, every)
    )


def attend_unscaled(scale: float, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """PyTorch 2.0 takes no scale, and divides by the root of a head's size."""
    rest = scale * math.sqrt(queries.shape[-1])
    return functional.scaled_dot_product_attention(queries if math.isclose(rest, 1) else queries * rest, keys, values)


def attention(node: Node) -> Kernel:
    attend: Kernel = partial(functional.scaled_dot_product_attention, scale=node["scale"])
    if torch.__version__.startswith("2.0."):
        attend = partial(attend_unscaled, node["scale"])

    @torch.inference_mode(False)
    def recorded(*inputs: Tensor) -> Any:
        """Only autograd knows the backward kernel for the forward one that PyTorch chose."""
        leaves = [each.clone().requires_grad_() for each in inputs]
        output = attend(*leaves)
        return with_extras((output.detach(), output, *leaves))

    return recorded if node["learns"] else attend


@torch.inference_mode(False)
def attention_gradient(gradient: Tensor, y: Any) -> Any:
    output, *leaves = y.extras
    return with_extras(torch.autograd.grad(output, leaves, gradient))


MAKERS: dict[str, Callable[[Node], Kernel]] = {
    "expand": lambda node: lambda x: x.expand(node["shape"]),
    "addScaled": add_scaled,
    "activation": activation,
    "activationGradient": lambda node: ACTIVATION_GRADIENTS[node["kind"]],
    "softmax": lambda _: partial(torch.softmax, dim=-1),
    "permuted": lambda node: lambda x: x.permute(node["order"]),
    "attention": attention,
    "attentionGradient": lambda _: attention_gradient,
    "linear": lambda _: functional.linear,
    "conv": lambda node: partial(torch.conv2d, **conv_settings(node)),
    "convTranspose": conv_transpose,
    "convWeightGradient": lambda node: lambda dy, x: conv_backward(node, dy, x, blank(node, x), 1),
    "maxPool": max_pool,
    "maxPoolGradient": max_pool_gradient,
    "upsample": lambda node: partial(functional.interpolate, scale_factor=node["factor"]),
    "batchNorm": batch_norm,
    "layerNorm": layer_norm,
    "normGradient": norm_gradient,
    "extra": lambda node: lambda x: x.extras[node["index"]],
}
