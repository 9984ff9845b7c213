"""Contact sheets: the matches of a search, or the heads of a group photo, as one image."""

import io
import math
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from streamproc.output.text import (
    escape_unprintable,
    format_clothing,
    format_fit,
    format_hair,
    format_local_time,
    format_offset,
    format_zone_name,
)
from streamproc_retrieval.records import Track

HEAD_SIZE_PX, BODY_SIZE_PX = (200, 200), (100, 200)
MARGIN_PX, LINE_HEIGHT_PX, FONT_SIZE_PX = 14, 18, 14
MAX_COLUMNS, MIN_COLUMNS = 5, 3
BACKGROUND_COLOR, TEXT_COLOR, SECONDARY_TEXT_COLOR = "#15181d", "#f2f4f7", "#98a2b3"
HEAD_CROP_MARGIN = 0.4  # of the head's size, on each side


class Tile(NamedTuple):
    head: Image.Image
    body: Image.Image | None
    captions: Sequence[str]


def make_match_tile(track: Track, thumbnail: bytes | None, body: bytes | None) -> Tile:
    """`thumbnail` and `body` are the track's stored JPEG images."""
    head_image, body_image = (
        Image.open(io.BytesIO(data), formats=["JPEG"]) if data else None for data in (thumbnail, body)
    )
    if track.started_at:
        time_text = f"{format_local_time(track.started_at)} {format_zone_name([track.started_at])}"
    else:
        time_text = f"{format_offset(track.start_s)} in {Path(track.source).name}"
    captions = [f"{track.score:.2f}  {format_hair(track.hair)}", format_clothing(track.clothing)]
    captions += filter(None, [format_fit(track), track.camera, time_text, track.id])
    return Tile(head_image or Image.new("RGB", HEAD_SIZE_PX), body_image, captions)


def make_head_tile(photo: Image.Image, box: Sequence[float], caption: str) -> Tile:
    """`box` is x1, y1, x2, y2 in fractions of the photo."""
    x1, y1, x2, y2 = (edge * side for edge, side in zip(box, photo.size * 2, strict=True))
    margin = HEAD_CROP_MARGIN * max(x2 - x1, y2 - y1)
    return Tile(photo.crop((x1 - margin, y1 - margin, x2 + margin, y2 + margin)), None, [caption])


def write_sheet(path: Path, titles: Sequence[str], tiles: Sequence[Tile]) -> None:
    """Write the tiles in rows, below the lines of `titles`. The suffix of `path` selects the format."""
    column_count = min(MAX_COLUMNS, max(MIN_COLUMNS, len(tiles)))
    tile_width = HEAD_SIZE_PX[0] + BODY_SIZE_PX[0] * any(tile.body for tile in tiles)
    caption_height = LINE_HEIGHT_PX * max((len(tile.captions) for tile in tiles), default=0)
    step_x, step_y = tile_width + MARGIN_PX, HEAD_SIZE_PX[1] + caption_height + MARGIN_PX * 3 // 2
    top = 2 * MARGIN_PX + LINE_HEIGHT_PX * len(titles)
    size = MARGIN_PX + column_count * step_x, top + math.ceil(len(tiles) / column_count) * step_y
    sheet = Image.new("RGB", size, BACKGROUND_COLOR)
    draw = ImageDraw.Draw(sheet)
    draw.font = ImageFont.load_default(FONT_SIZE_PX)
    _draw_lines(draw, (MARGIN_PX, MARGIN_PX), titles, sheet.width - 2 * MARGIN_PX)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, column_count)
        x, y = MARGIN_PX + column * step_x, top + row * step_y
        sheet.paste(ImageOps.pad(tile.head, HEAD_SIZE_PX, color=BACKGROUND_COLOR), (x, y))
        if tile.body:
            sheet.paste(ImageOps.pad(tile.body, BODY_SIZE_PX, color=BACKGROUND_COLOR), (x + HEAD_SIZE_PX[0], y))
        _draw_lines(draw, (x, y + HEAD_SIZE_PX[1] + MARGIN_PX // 2), tile.captions, tile_width)
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path)


def _draw_lines(draw: ImageDraw.ImageDraw, origin: tuple[int, int], lines: Sequence[str], max_width_px: int) -> None:
    for index, line in enumerate(lines):
        decomposed = unicodedata.normalize("NFKD", escape_unprintable(line)[:300])
        text = "".join(character for character in decomposed if not unicodedata.combining(character))
        while draw.textlength(text) > max_width_px:
            text = text[:-4] + "..."
        draw.text((origin[0], origin[1] + index * LINE_HEIGHT_PX), text, SECONDARY_TEXT_COLOR if index else TEXT_COLOR)
