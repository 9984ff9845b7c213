"""Hairstyle try-on (Wang 2014, Fig. 1)."""

import os
from typing import Any

import numpy as np

from streamproc.analysis.hair import HairAnalyzer
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.config.settings import Settings
from streamproc.errors import InputError
from streamproc.stills.api import ImageInput, load_image, resolve_settings
from streamproc_detectors.boxes import get_sizes
from streamproc_segmenter.hair_transfer import Portrait, transfer_hair

MIN_HAIR_FRACTION = 0.04  # of the head's box


def try_on(photo: ImageInput, hair: ImageInput, **settings: Any) -> np.ndarray:
    """Return `photo` as RGB (height, width, 3), with the hair of the person in `hair`.

    In each image, the head nearest the center is used. `settings` are as for `segment`.
    """
    resolved = resolve_settings(**settings)
    donor_name = _format_image_name(hair, "hair")
    target = _make_portrait(photo, _format_image_name(photo, "photo"), resolved)
    donor = _make_portrait(hair, donor_name, resolved)
    if donor.find_scalp_hair().sum() < MIN_HAIR_FRACTION * get_sizes(donor.box).prod():
        raise InputError(f"{donor_name}: too little hair to transfer; use a photo that shows more")
    return transfer_hair(target, donor)


def _make_portrait(image_input: ImageInput, name: str, settings: Settings) -> Portrait:
    image, head_analyzer = load_image(image_input), HeadAnalyzer(settings)
    if not len(head_analyzer.detect(image)):
        raise InputError(f"{name}: no head found; use a clear portrait")
    box = head_analyzer.select_primary_head(image)
    return Portrait(image.rgb, HairAnalyzer(settings).segment_image(image, box[None]), box)


def _format_image_name(image: ImageInput, parameter: str) -> str:
    return os.fspath(image) if isinstance(image, str | os.PathLike) else parameter
