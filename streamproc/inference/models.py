"""The model files, loaded on first use and cached by the settings that select them."""

import hashlib
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Self

from streamproc.config.settings import Settings
from streamproc.errors import UsageError
from streamproc.inference.runtime import load_network
from streamproc_detectors.detections import Detector
from streamproc_detectors.head import HeadDetector
from streamproc_segmenter import serialization
from streamproc_segmenter.base import Segmenter
from streamproc_segmenter.clothing import ClothingNetwork
from streamproc_segmenter.learned import LearnedSegmenter, SegmenterCalibration
from streamproc_segmenter.network import HairNetwork

DETECTOR_FILE, HAIR_FILE, CALIBRATION_FILE, CLOTHING_FILE = "head.onnx", "hair.onnx", "hair.npz", "clothing.onnx"


@dataclass(frozen=True)
class ModelSettings:
    """The settings that select models. Cameras that differ only in other settings share their sessions."""

    detector: str
    method: str
    regression: str
    directory: Path | None  # None for the shipped models
    provider: str

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls(settings.detector, settings.method, settings.regression, settings.models, settings.provider)


class Models:
    """Each member is loaded on first use, and raises UsageError if its file or its provider is unusable."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    def load_all(self) -> None:
        """Load every model now, so that errors and delays do not occur during analysis."""
        _ = self.model_id, self.detector, self.clothing_network, self.learned_segmenter, self.segmenter

    @cached_property
    def detector(self) -> Detector:
        if self.settings.detector == "head":
            return HeadDetector(load_network(self._get_path(DETECTOR_FILE), self.settings.provider))
        try:
            from streamproc_detectors.blazeface import BlazeFace
        except ImportError as error:
            raise UsageError(f"the mediapipe detector needs the `mediapipe` extra and libGL: {error}") from error
        return BlazeFace()

    @cached_property
    def hair_network(self) -> HairNetwork:
        return HairNetwork(load_network(self._get_path(HAIR_FILE), self.settings.provider))

    @cached_property
    def clothing_network(self) -> ClothingNetwork | None:
        """None for a directory that release 0.1 trained. The shipped network is no substitute: its terms may differ."""
        if not self._has_clothing_file:
            return None
        return ClothingNetwork(load_network(self._get_path(CLOTHING_FILE), self.settings.provider))

    @cached_property
    def calibration(self) -> SegmenterCalibration:
        return serialization.load_model(SegmenterCalibration, self._get_path(CALIBRATION_FILE))

    @cached_property
    def learned_segmenter(self) -> LearnedSegmenter:
        return LearnedSegmenter(self.hair_network, self.calibration, self.settings.regression)

    @cached_property
    def segmenter(self) -> Segmenter:
        """The segmenter that the `method` setting selects."""
        if self.settings.method == "default":
            return self.learned_segmenter
        from streamproc_segmenter.paper_segmenter import PaperSegmenter
        from streamproc_segmenter.papers import adapters

        directory = self._get_path(adapters.WANG_FILE).parent
        return PaperSegmenter(adapters.load_method(self.settings.method, self.settings.regression, directory))

    @cached_property
    def model_id(self) -> str:
        """Identifies the weights that compute the hair and clothing vectors. Loads no session."""
        if not self._has_clothing_file:
            return "hair-" + self._hash_files(HAIR_FILE, CALIBRATION_FILE)  # as release 0.1 stored it
        return "person-" + self._hash_files(HAIR_FILE, CALIBRATION_FILE, CLOTHING_FILE)

    @cached_property
    def analysis_id(self) -> str:
        """Identifies all the weights that affect tracks. Loads no session."""
        return f"{self.model_id}-{self._hash_files(DETECTOR_FILE)}"

    @property
    def _has_clothing_file(self) -> bool:
        return self.settings.directory is None or (self.settings.directory / CLOTHING_FILE).is_file()

    def _hash_files(self, *names: str) -> str:
        digest = hashlib.sha256()
        for name in names:
            digest.update(self._get_path(name).read_bytes())
        return digest.hexdigest()[:12]

    def _get_path(self, name: str) -> Path:
        directory = self.settings.directory
        if directory is None:
            package = "streamproc_detectors" if name == DETECTOR_FILE else "streamproc_segmenter"
            return Path(str(files(package))) / "models" / name
        if not (directory / name).is_file():
            raise UsageError(
                f"{directory / name} is missing; `models` must be a directory that `streamproc train` wrote"
            )
        return directory / name


def load_models(settings: Settings) -> Models:
    """Return this process's models for `settings`."""
    return _get_cached_models(ModelSettings.from_settings(settings))


_get_cached_models = cache(Models)
