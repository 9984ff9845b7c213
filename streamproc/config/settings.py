"""The analysis settings, which every command shares."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from streamproc.config.choices import DetectorName, MethodName, RegressionName

FrameFraction = Annotated[float, Field(ge=0, le=1)]
Zone = Annotated[tuple[tuple[FrameFraction, FrameFraction], ...], Field(min_length=3)]  # a polygon of (x, y) points
# The YAML loader leaves numbers as text, which Literal does not convert.
Rotation = Annotated[Literal[0, 90, 180, 270], BeforeValidator(lambda raw: int(raw) if str(raw).isdecimal() else raw)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    detector: DetectorName = "head"
    method: MethodName = "default"
    regression: RegressionName = "lasso"
    fps: float = Field(5, ge=1, le=60, description="Analyzed frames per second.")
    min_head_px: int = Field(20, ge=10, le=1000, description="Height of the smallest head to detect.")
    zones: tuple[Zone, ...] = Field((), description="If any are given, only heads inside one count.")
    ignore: tuple[Zone, ...] = Field((), description="Heads inside these never count.")
    rotate: Rotation = Field(0, description="Degrees by which frames are rotated clockwise before analysis.")
    models: Path | None = Field(
        default_factory=lambda: Path(directory) if (directory := os.environ.get("STREAMPROC_MODELS")) else None,
        description="A directory that `streamproc train` wrote, which replaces the shipped models.",
    )
    provider: str = Field("CPUExecutionProvider", description="ONNX Runtime's execution provider.")
    hwaccel: str | None = Field(None, description="FFmpeg's hardware decoder, such as cuda.")
