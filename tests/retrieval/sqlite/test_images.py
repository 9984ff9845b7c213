"""Blanking. The frame shows a forgotten person in red and, beside them, a neighbor in blue."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import streamproc
from streamproc.deletion import enforce_retention, forget_ids
from streamproc_retrieval.records import StoredImage
from tests.support.factories import DOOR, LOBBY, make_stored_track

PERSON_HEAD, NEIGHBOR_HEAD = (500, 300, 540, 350), (560, 300, 600, 350)
# The thumbnail's region is the crop that release 0.1 made around NEIGHBOR_HEAD.
REGIONS = {"context": (0, 0, 1920, 1080), "thumbnail": (520, 280, 640, 400), "body": (480, 280, 680, 680)}


def render_images(seconds, *, has_regions=True):
    frame = Image.new("RGB", (1920, 1080), "green")
    draw = ImageDraw.Draw(frame)
    for box, color in (PERSON_HEAD, "red"), ((475, 350, 565, 660), "red"), (NEIGHBOR_HEAD, "blue"):
        draw.rectangle(box, color)
    images = {}
    for name, region in REGIONS.items():
        file = io.BytesIO()
        frame.crop(region).reduce(3 if name == "context" else 1).save(file, "JPEG", quality=90)
        if has_regions or name != "body":
            images[name] = StoredImage(seconds, file.getvalue(), region if has_regions else None)
    return images


def make_person(start_s=10.0, end_s=20.0):
    return make_stored_track("person", path=[[start_s, *PERSON_HEAD], [end_s, *PERSON_HEAD]])


def make_neighbor(seconds=15.0, **options):
    path = [[seconds - 2, *NEIGHBOR_HEAD], [seconds + 2, *NEIGHBOR_HEAD]]
    return make_stored_track("neighbor", path=path, images=render_images(seconds, **options))


def count_pixels(image, channel):
    rgb = np.asarray(Image.open(io.BytesIO(image.data)), int)
    return np.count_nonzero(2 * rgb[..., channel] - rgb.sum(-1) > 120)


def assert_blanked(store, original):
    images = store.get_stored_track("neighbor").images
    assert set(images) == set(original.images)
    for name, image in images.items():
        assert count_pixels(original.images[name], 0) > 1000
        assert count_pixels(image, 0) == 0, name
        assert count_pixels(image, 2) > 0.75 * count_pixels(original.images[name], 2), name


@pytest.mark.parametrize("has_regions", [True, False])
def test_forgotten_person_is_blanked_and_the_neighbors_head_is_kept(store, has_regions):
    neighbor = make_neighbor(has_regions=has_regions)
    store.put_source(LOBBY, [make_person(), neighbor])
    forget_ids(store, ["person"])
    assert_blanked(store, neighbor)


def test_neighbor_is_blanked_when_stored_again(store):
    store.put_source(LOBBY, [make_person()])
    forget_ids(store, ["person"])
    store.put_source(LOBBY, [make_neighbor()])
    assert_blanked(store, make_neighbor())


def test_person_who_stays_in_view_after_being_forgotten_is_blanked(store):
    store.update_tracks(LOBBY, [make_person(end_s=11)])
    forget_ids(store, ["person"])
    store.update_tracks(LOBBY, [make_neighbor()])
    assert store.update_tracks(LOBBY, [make_person(end_s=20)]) == []
    assert_blanked(store, make_neighbor())


@pytest.mark.parametrize("is_stored_first", [True, False])
def test_neighbor_in_the_next_file_is_blanked(store, is_stored_first):
    next_file, neighbor = replace(LOBBY, key="next"), make_neighbor(5.0)
    store.put_source(LOBBY, [make_person(3590, 3610)])
    store.put_source(next_file, [neighbor] if is_stored_first else [])
    store.link_sources(LOBBY.key, next_file.key, 3600)
    forget_ids(store, ["person"])
    store.put_source(next_file, [] if is_stored_first else [neighbor])
    assert_blanked(store, neighbor)


def test_forget_before_blanks_a_person_who_stays_past_that_time(store):
    store.put_source(LOBBY, [make_person(), make_neighbor()])
    assert streamproc.forget(before="2026-01-05T09:00:12+01:00", db=store.directory) == 1
    assert_blanked(store, make_neighbor())


@pytest.mark.parametrize(("source", "seconds"), [(DOOR, 15.0), (LOBBY, 22.0)])
def test_images_of_another_camera_or_time_are_unchanged(store, source, seconds):
    store.put_source(LOBBY, [make_person()])
    store.put_source(source, [make_neighbor(seconds)])
    forget_ids(store, ["person"])
    assert store.get_stored_track("neighbor").images == render_images(seconds)


def test_retention_does_not_blank(store):
    store.put_source(LOBBY, [make_person(), make_neighbor()])
    assert enforce_retention(store, max_bytes=store.get_used_bytes() - 1) == 1
    assert store.get_stored_track("neighbor").images == render_images(15.0)


def test_damaged_image_is_blanked_whole(store):
    context = render_images(15.0)["context"]
    truncated = replace(context, data=context.data[: len(context.data) * 3 // 4])
    store.put_source(LOBBY, [make_person(), replace(make_neighbor(), images={"context": truncated})])
    forget_ids(store, ["person"])
    assert Image.open(io.BytesIO(store.get_image("neighbor", "context").data)).getextrema() == (114, 114)
