"""The shipped networks and their teachers. Each takes (n, 3, h, w) RGB in 0..1."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from streamproc_segmenter.alignment import HAIR
from streamproc_segmenter.clothing import CLOTHING_OUTPUTS
from streamproc_segmenter.hair_outputs import HAIR_OUTPUTS

DETECTOR_WIDTHS = 16, 32, 64, 96  # channels at strides 4, 8, 16 and 32
EMBEDDING_SIZE = 64
MASK_LABEL_COUNT = 4
IMAGENET_MEAN, IMAGENET_DEVIATION = 0.45, 0.226


class HairLogits(NamedTuple):
    mask: Tensor  # (n, 4, h / 2, w / 2)
    attributes: Tensor  # (n, columns of HAIR_OUTPUTS)
    is_head: Tensor  # (n, 1)


class ClothingOutputs(NamedTuple):
    attribute_logits: Tensor  # (n, columns of CLOTHING_OUTPUTS)
    embeddings: Tensor  # (n, EMBEDDING_SIZE), of unit length


def make_convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=int(size == 3), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def normalize_images(images: Tensor) -> Tensor:
    return (images - IMAGENET_MEAN) / IMAGENET_DEVIATION


def upsample_features(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


class ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(make_convolution(width, width), make_convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.body(features))


class TopDownDecoder(nn.Module):
    """Merges feature maps from the coarsest to the finest. `channels` and `widths` have one entry per map."""

    def __init__(self, channels: list[int], widths: list[int]) -> None:
        super().__init__()
        inputs = [widths[0], *widths[:-1]]
        self.laterals = nn.ModuleList(nn.Conv2d(*pair, 1) for pair in zip(channels, inputs, strict=True))
        self.blocks = nn.ModuleList(make_convolution(*pair) for pair in zip(inputs[1:], widths[1:], strict=True))

    def forward(self, features: list[Tensor]) -> Tensor:
        merged, *finer = (lateral(feature) for lateral, feature in zip(self.laterals, features, strict=True))
        for feature, block in zip(finer, self.blocks, strict=True):
            merged = block(upsample_features(merged) + feature)
        return merged


class DetectorOutput(nn.Module):
    """A score logit and a box code for each cell."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.score, self.box = nn.Conv2d(width, 1, 1), nn.Conv2d(width, 4, 1)
        self.score.bias = nn.Parameter(torch.tensor([-4.0]))  # nearly every cell is background

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.score(features), self.box(features)


class DetectorNetwork(nn.Module):
    """The head detector, with cells of 8 px. Sides are multiples of 32."""

    def __init__(self, widths: tuple[int, int, int, int] = DETECTOR_WIDTHS) -> None:
        super().__init__()
        width4, width8, width16, width32 = widths
        self.down8 = nn.Sequential(
            make_convolution(3, width4, 4, 4), make_convolution(width4, width8, 3, 2), ResidualBlock(width8)
        )
        self.down16 = nn.Sequential(make_convolution(width8, width16, 3, 2), ResidualBlock(width16))
        self.down32 = nn.Sequential(
            make_convolution(width16, width32, 3, 2), ResidualBlock(width32), make_convolution(width32, width16, 1)
        )
        self.up16, self.up8 = make_convolution(width16, width8), make_convolution(width8, width8)
        self.output = DetectorOutput(width8)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        stride8 = self.down8(images)
        stride16 = self.down16(stride8)
        stride16 = self.up16(stride16 + upsample_features(self.down32(stride16)))
        return self.output(self.up8(stride8 + upsample_features(stride16)))


class DetectorTeacher(nn.Module):
    """A ConvNeXt with the outputs of `DetectorNetwork`. It is trained on heads of twice the size."""

    def __init__(self, convnext: Any) -> None:
        super().__init__()
        self.backbone = convnext
        channels = [stage["num_chs"] for stage in convnext.feature_info[:0:-1]]
        self.decoder = TopDownDecoder(channels, [192, 192, 128])
        self.output = nn.Sequential(make_convolution(128, 128), DetectorOutput(128))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        features = self.backbone.forward_intermediates(normalize_images(images), indices=3, intermediates_only=True)
        return self.output(self.decoder([F.group_norm(feature, 1) for feature in reversed(features)]))


class HairNetwork(nn.Module):
    """Segments, describes and verifies the head in a square window, whose side is a multiple of 32."""

    def __init__(self, resnet: Any) -> None:
        super().__init__()
        self.backbone = resnet
        channels = resnet.feature_info.channels()
        self.decoder = TopDownDecoder(channels[::-1], [96, 64, 48, 16, 16])
        self.mask = nn.Conv2d(16, MASK_LABEL_COUNT, 1)
        self.hidden = nn.Sequential(nn.Linear(sum(channels[1:]), 256), nn.ReLU())
        self.attributes, self.is_head = nn.Linear(256, len(HAIR_OUTPUTS.columns)), nn.Linear(256, 1)

    def forward(self, images: Tensor) -> HairLogits:
        features = self.backbone(normalize_images(images))
        mask = self.mask(self.decoder(features[::-1]))
        # The finer maps are pooled over the hair, so that color and texture do not come from the clothing.
        hair = mask.detach().float().softmax(1)[:, HAIR : HAIR + 1]
        pooled = [features[-1].mean((2, 3))]
        for feature in features[1:-1]:
            hair = F.avg_pool2d(hair, 2)
            pooled.append((feature * hair.to(feature.dtype)).mean((2, 3)) / (hair.mean((2, 3)) + 0.004))
        hidden = self.hidden(torch.cat(pooled, 1))
        return HairLogits(mask, self.attributes(hidden), self.is_head(hidden))


class ClothingNetwork(nn.Module):
    """Describes and embeds a body window of 160x80 px."""

    def __init__(self, mobilenet: Any) -> None:
        super().__init__()
        self.backbone = mobilenet
        self.hidden = nn.Sequential(nn.Linear(2 * mobilenet.feature_info.channels()[-1], 384), nn.ReLU())
        self.attributes = nn.Linear(384, len(CLOTHING_OUTPUTS.columns))
        self.embedding = nn.Linear(384, EMBEDDING_SIZE)

    def forward(self, images: Tensor) -> ClothingOutputs:
        features = self.backbone(normalize_images(images))[-1]
        upper, lower = features[:, :, :2].mean((2, 3)), features[:, :, 2:].mean((2, 3))
        hidden = self.hidden(torch.cat([upper, lower], 1))
        return ClothingOutputs(self.attributes(hidden), F.normalize(self.embedding(hidden).float()))


class PersonTeacher(nn.Module):
    """A vision transformer with the outputs of `HairNetwork` and `ClothingNetwork`. Sides are multiples of 16."""

    def __init__(self, transformer: Any, identity_count: int) -> None:
        super().__init__()
        self.backbone, width = transformer, transformer.embed_dim
        self.detail = nn.ModuleList(make_convolution(*pair, 3, 2) for pair in [(3, 32), (32, 48), (48, 64)])
        self.decoder = TopDownDecoder([2 * width, 64, 48, 32], [256, 128, 64, 32])
        self.mask = nn.Conv2d(32, MASK_LABEL_COUNT, 1)
        self.hair_attributes = nn.Linear(width, len(HAIR_OUTPUTS.columns))
        self.clothing_attributes = nn.Linear(width, len(CLOTHING_OUTPUTS.columns))
        self.embedding = nn.Sequential(nn.Linear(width, EMBEDDING_SIZE, bias=False), nn.BatchNorm1d(EMBEDDING_SIZE))
        self.identity_proxies = nn.Parameter(0.05 * torch.randn(identity_count, EMBEDDING_SIZE))

    def predict_hair(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mask logits and the attribute logits."""
        depth = len(self.backbone.blocks)
        details = [images * 2 - 1]
        tokens, maps = self.backbone.forward_intermediates(details[0], indices=[depth // 2 - 1, depth - 1], norm=True)
        for block in self.detail:
            details.append(block(details[-1]))
        mask = self.mask(self.decoder([torch.cat(maps, 1), *details[:0:-1]]))
        return mask, self.hair_attributes(self.backbone.forward_head(tokens))

    def predict_clothing(self, images: Tensor) -> ClothingOutputs:
        pooled = self.backbone(images * 2 - 1)
        return ClothingOutputs(self.clothing_attributes(pooled), F.normalize(self.embedding(pooled).float()))
