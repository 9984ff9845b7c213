"""Describes the people in a still image, and embeds them for searches by example."""

from dataclasses import dataclass

import numpy as np

from streamproc.analysis.clothing import ClothingAnalyzer
from streamproc.analysis.crops import BodyCrop, HeadCrop, sample_scene
from streamproc.analysis.hair import HairAnalyzer
from streamproc.analysis.heads import HeadAnalyzer
from streamproc.config.settings import Settings
from streamproc.inference.models import load_models
from streamproc.media.image import ArrayImage, ImageSource
from streamproc.media.image_file import read_image
from streamproc_detectors.boxes import compute_intersection_over_smaller
from streamproc_segmenter.clothing import ClothingDescriptor
from streamproc_segmenter.descriptor import HairDescriptor, fuse_observations


@dataclass(frozen=True)
class Description:
    """One person in a still image."""

    box: list[float]  # x1, y1, x2, y2 of the head, in pixels
    hair: HairDescriptor
    lee_style: int | None  # set by Lee's methods only
    clothing: ClothingDescriptor


@dataclass(frozen=True)
class PersonEmbedding:
    box: list[float]
    hair_vector: np.ndarray
    clothing_vector: np.ndarray | None


@dataclass(frozen=True)
class PhotoEmbeddings:
    model: str  # the id of the weights that computed the vectors
    people: list[PersonEmbedding]  # the primary subject, even if no head was detected; then the others, left to right
    head_count: int  # 0 if the image shows no head
    size: tuple[int, int]  # the width and height of the upright image


def describe_people(image: ImageSource, xyxy: np.ndarray, settings: Settings) -> list[Description]:
    """Describe the hair and clothing of each head of `xyxy` (n, 4)."""
    hair_analyzer, clothing_analyzer, scene = HairAnalyzer(settings), ClothingAnalyzer(settings), sample_scene(image)
    descriptions = []
    for box in xyxy:
        observation = hair_analyzer.observe_still(HeadCrop.from_image(image, box), scene)
        clothing = clothing_analyzer.describe_still(BodyCrop.from_image(image, box), scene)
        hair = fuse_observations([observation])
        descriptions.append(Description(box.round(1).tolist(), hair, observation.lee_style, clothing))
    return descriptions


def embed_photo(photo: bytes, settings: Settings) -> PhotoEmbeddings:
    """Compute the vectors of the people in an image file's bytes. Raises InputError if they cannot be decoded."""
    image, head_analyzer = ArrayImage(read_image(photo)), HeadAnalyzer(settings)
    detected, primary_box = head_analyzer.detect(image).xyxy, head_analyzer.select_primary_head(image)
    is_primary = compute_intersection_over_smaller(detected, primary_box[None])[:, 0] > 0.5
    # A tight crop or a stored thumbnail can miss the detection threshold, so the verifier decides on the subject.
    has_primary = is_primary.any() or head_analyzer.compute_verifier_logits(image, primary_box[None])[0] > 0
    other_boxes = sorted(detected[~is_primary], key=lambda box: box[0])
    boxes = [primary_box, *other_boxes] if has_primary or not other_boxes else other_boxes
    descriptions = describe_people(image, np.array(boxes), settings)
    people = [PersonEmbedding(person.box, person.hair.vector, person.clothing.vector) for person in descriptions]
    return PhotoEmbeddings(load_models(settings).model_id, people, len(other_boxes) + int(has_primary), image.size)
