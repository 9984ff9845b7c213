import io
import struct

import av
import numpy as np
import pytest
from PIL import Image, ImageCms

from streamproc import InputError
from streamproc.media.errors import NotVideoError
from streamproc.media.image_file import read_image
from tests.support.clips import Walk, read_frames, render_frame, write_video

RGB = render_frame(0, [Walk(0, 1)])
GRAY = np.asarray(Image.fromarray(RGB).convert("L"))


def encode_image(pixels, image_format, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), image_format, **options)
    return file.getvalue()


def encode_heic(rgb):
    """Wrap one H.265 frame in the boxes of ISO/IEC 23008-12."""

    def box(box_type, *parts):
        return struct.pack(">I4s", 8 + sum(map(len, parts)), box_type) + b"".join(parts)

    video = write_video(io.BytesIO(), [rgb], codec="libx265", container_format="mp4", colorspace=6, color_range=2)
    with av.open(io.BytesIO(video.getvalue())) as container:
        data, extradata = bytes(next(container.demux())), container.streams.video[0].codec_context.extradata
    version = bytes(4)
    file_type = box(b"ftyp", b"heic", version, b"mif1heic")
    properties = box(b"ipco", box(b"hvcC", extradata), box(b"ispe", version, struct.pack(">2I", *rgb.shape[1::-1])))
    metadata = box(
        b"meta",
        version,
        box(b"hdlr", version, bytes(4), b"pict", bytes(13)),
        box(b"pitm", version, b"\0\1"),
        box(b"iinf", version, b"\0\1", box(b"infe", b"\2\0\0\0", b"\0\1\0\0hvc1\0")),
        box(b"iprp", properties, box(b"ipma", version, struct.pack(">IH3B", 1, 1, 2, 0x81, 2))),
        box(b"iloc", b"\1\0\0\0", struct.pack(">2B5H2I", 0x44, 0, 1, 1, 1, 0, 1, 0, len(data))),
        box(b"idat", data),
    )
    return file_type + metadata


def compute_error(rgb):
    return np.abs(rgb.astype(int) - RGB).mean()


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "AVIF"])
def test_format_is_identified_by_content(tmp_path, image_format):
    options = {} if image_format == "TIFF" else {"quality": 95}
    (path := tmp_path / "photo 100% é.jpg").write_bytes(encode_image(RGB, image_format, **options))
    assert compute_error(read_image(path)) < 2


@pytest.mark.parametrize("name", ["IMG_0001.HEIC", "no-extension"])
def test_heic_is_an_image_and_not_a_video(tmp_path, name):
    (path := tmp_path / name).write_bytes(encode_heic(RGB))
    assert compute_error(read_image(path)) < 3
    with pytest.raises(NotVideoError, match="it is an image"):
        read_frames(path)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_icc_profile_is_converted_to_srgb(image_format):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    bgr_profile = srgb.replace(b"rXYZ", b"tXYZ").replace(b"bXYZ", b"rXYZ").replace(b"tXYZ", b"bXYZ")
    content = encode_image(RGB[..., ::-1], image_format, icc_profile=bgr_profile, quality=95)
    assert compute_error(read_image(content)) < 2 < compute_error(RGB[..., ::-1])


def test_damaged_icc_profile_is_ignored():
    assert np.array_equal(read_image(encode_image(RGB, "PNG", icc_profile=b"damaged")), RGB)


@pytest.mark.parametrize(("orientation", "stored"), [(6, np.rot90(RGB)), (8, np.rot90(RGB, -1)), (2, RGB[:, ::-1])])
def test_exif_orientation_is_applied(orientation, stored):
    (exif := Image.Exif())[0x0112] = orientation
    assert compute_error(read_image(encode_image(stored, "JPEG", exif=exif, quality=95))) < 2


@pytest.mark.parametrize("gray", [GRAY, GRAY.astype(np.uint16) * 257])
def test_gray_of_8_or_16_bits_keeps_its_levels(gray):
    assert np.array_equal(read_image(encode_image(gray, "PNG")), np.dstack([GRAY] * 3))


def test_transparent_pixels_become_white():
    alpha = np.full_like(GRAY, 255)
    alpha[:10] = 0
    rgb = read_image(encode_image(np.dstack([RGB, alpha]), "PNG"))
    assert (rgb[:10] == 255).all()
    assert np.array_equal(rgb[10:], RGB[10:])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "not an image"),
        (b"notes", "not an image"),
        (encode_image(RGB, "JPEG")[:2000], "damaged"),
    ],
    ids=["missing", "empty", "text", "truncated"],
)
def test_error_names_the_file_and_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.jpg: {cause}"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("size", [(8100, 8100), (20000, 20000), (16_000_000, 1), (1, 32_001)])
def test_oversized_image_is_refused_from_its_header(size):
    Image.new("1", size).save(file := io.BytesIO(), "PNG")
    with pytest.raises(InputError, match="limit of 64 megapixels and 32,000 pixels a side"):
        read_image(file.getvalue()[:100])
