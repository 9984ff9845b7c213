"""Reads still images as a color-managed viewer displays them."""

import io
import os
import warnings
from functools import cache

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps

from streamproc.errors import InputError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".avif", ".heic", ".heif"}
)
FORMATS = "JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF"  # some of Pillow's others run external programs
MAX_IMAGE_PIXELS = 64_000_000
MAX_IMAGE_SIDE_PX = 32_000  # below OpenCV's limit of 32,767 for warping
SIZE_LIMITS = f"the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels and {MAX_IMAGE_SIDE_PX:,} pixels a side"


def read_image(source: str | os.PathLike[str] | bytes) -> np.ndarray:
    """Return a file, or its bytes, as upright sRGB uint8 (height, width, 3). Transparent pixels become white."""
    name = "the image" if isinstance(source, bytes) else os.fspath(source)
    _register_heif()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as image,
        ):
            if image.width * image.height > MAX_IMAGE_PIXELS or max(image.size) > MAX_IMAGE_SIDE_PX:
                raise InputError(f"{name}: {image.width}x{image.height} is above {SIZE_LIMITS}; scale it down")
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(_convert_to_srgb(image))
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: the image is above {SIZE_LIMITS}; scale it down") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{name}: not an image; use one of {', '.join(FORMATS)}") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"damaged ({str(error).strip()})"
        raise InputError(f"{name}: {cause}; check the file") from error


@cache
def _register_heif() -> None:
    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)


def _convert_to_srgb(image: Image.Image) -> Image.Image:
    icc_profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit gray at 255 instead of scaling it
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    color_mode = {"L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB")
    image = image if image.mode == color_mode else image.convert(color_mode)
    if icc_profile:
        image = _apply_icc_profile(image, icc_profile)
    image = image if image.mode == "RGB" else image.convert("RGB")
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def _apply_icc_profile(image: Image.Image, icc_profile: bytes) -> Image.Image:
    """Convert to sRGB with LittleCMS. A profile that is damaged or for another mode is ignored, as browsers do."""
    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(icc_profile), srgb, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image
