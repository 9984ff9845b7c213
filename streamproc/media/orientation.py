"""The rotation and mirroring between a stored frame and the displayed frame."""

from collections.abc import Buffer
from typing import NamedTuple, Self

import numpy as np


class Orientation(NamedTuple):
    """To display a stored frame, transpose it and then mirror it."""

    is_transposed: bool = False
    is_mirrored_x: bool = False
    is_mirrored_y: bool = False

    @classmethod
    def from_display_matrix(cls, matrix: Buffer | None) -> Self:
        """Read FFmpeg's 3x3 display matrix, rounded to a multiple of 90 degrees."""
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def rotate(self, degrees: int) -> Orientation:
        """Return this orientation followed by a clockwise rotation by `degrees`, a multiple of 90."""
        is_transposed, is_mirrored_x, is_mirrored_y = self
        for _ in range(degrees // 90 % 4):
            is_transposed, is_mirrored_x, is_mirrored_y = not is_transposed, not is_mirrored_y, is_mirrored_x
        return Orientation(is_transposed, is_mirrored_x, is_mirrored_y)

    def get_display_size(self, width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
        """Return the displayed width and height of a frame that is stored as `width` x `height`."""
        width = max(1, round(width * pixel_aspect))
        return (height, width) if self.is_transposed else (width, height)


UPRIGHT = Orientation()
