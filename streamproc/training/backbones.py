"""The pretrained backbones, downloaded from Hugging Face on first use."""

import os

import timm
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

CONVNEXT_REPOSITORY = "timm/convnext_tiny.fb_in22k_ft_in1k"
MOBILENET_REPOSITORY = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
RESNET_REPOSITORY = "timm/resnet18.tv_in1k"
SIGLIP_REPOSITORY = "google/siglip2-base-patch16-224"
# timm's module names, and those of the published SigLIP checkpoint.
SIGLIP_NAMES = {
    "patch_embed.proj": "embeddings.patch_embedding",
    "norm": "post_layernorm",
    "attn_pool.proj": "head.attention.out_proj",
    "attn_pool.norm": "head.layernorm",
    "attn_pool.mlp.fc1": "head.mlp.fc1",
    "attn_pool.mlp.fc2": "head.mlp.fc2",
}
SIGLIP_BLOCK_NAMES = {
    "attn.proj": "self_attn.out_proj",
    "norm1": "layer_norm1",
    "norm2": "layer_norm2",
    "mlp.fc1": "mlp.fc1",
    "mlp.fc2": "mlp.fc2",
}
SIGLIP_DEPTH, SIGLIP_WIDTH = 12, 768


def create_convnext() -> nn.Module:
    network = timm.create_model("convnext_tiny", num_classes=0, drop_path_rate=0.1)
    return _load_weights(network, download_weights(CONVNEXT_REPOSITORY))


def create_mobilenet() -> nn.Module:
    """Return MobileNetV4-small, whose output is the feature maps at strides 2, 4, 8, 16 and 32."""
    network = timm.create_model("mobilenetv4_conv_small", features_only=True)
    return _load_weights(network, download_weights(MOBILENET_REPOSITORY))


def create_resnet() -> nn.Module:
    """Return ResNet-18 without its last block, whose output is the feature maps at strides 2, 4, 8, 16 and 32."""
    network = timm.create_model("resnet18", features_only=True, layers=(2, 2, 2, 1))
    return _load_weights(network, download_weights(RESNET_REPOSITORY))


def create_siglip() -> nn.Module:
    network = timm.create_model("vit_base_patch16_siglip_224", drop_path_rate=0.1, dynamic_img_size=True)
    return _load_weights(network, convert_siglip_weights(download_weights(SIGLIP_REPOSITORY)))


def download_weights(repository: str) -> dict[str, Tensor]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read on import
    from huggingface_hub import hf_hub_download

    return load_file(hf_hub_download(repository, "model.safetensors"))


def convert_siglip_weights(checkpoint: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the vision tower of the published checkpoint under timm's parameter names."""
    source = {name.removeprefix("vision_model."): tensor for name, tensor in checkpoint.items()}
    weights = {
        "pos_embed": source["embeddings.position_embedding.weight"][None],
        "attn_pool.latent": source["head.probe"],
    }
    for kind in "weight", "bias":
        weights |= {f"{new}.{kind}": source[f"{old}.{kind}"] for new, old in SIGLIP_NAMES.items()}
        projection = source[f"head.attention.in_proj_{kind}"]
        weights[f"attn_pool.q.{kind}"] = projection[:SIGLIP_WIDTH]
        weights[f"attn_pool.kv.{kind}"] = projection[SIGLIP_WIDTH:]
        for index in range(SIGLIP_DEPTH):
            block, layer = f"blocks.{index}", f"encoder.layers.{index}"
            projections = [source[f"{layer}.self_attn.{part}_proj.{kind}"] for part in "qkv"]
            weights[f"{block}.attn.qkv.{kind}"] = torch.cat(projections)
            for new, old in SIGLIP_BLOCK_NAMES.items():
                weights[f"{block}.{new}.{kind}"] = source[f"{layer}.{old}.{kind}"]
    return weights


def _load_weights(network: nn.Module, weights: dict[str, Tensor]) -> nn.Module:
    """Load every parameter of `network`, and ignore the checkpoint's classifier."""
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network
