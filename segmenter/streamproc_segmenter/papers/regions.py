"""Over-segmentation: mean-shift regions (Wang 2014, Sections 2.1.2 and 3.1) and superpixels (Lee 2008, Section 2.3).

Regions are a map (h, w) of consecutive indices from 0.
"""

import cv2
import numpy as np

SPATIAL_RADIUS_PX = 3
COLOR_RADIUS = 10  # in OpenCV's 8-bit Lab
MAX_MODE_DIFFERENCE = 3  # filtered neighbors no further apart than this in any channel are one region
MIN_REGION_PX = 20


def segment_mean_shift(lab: np.ndarray) -> np.ndarray:
    """Filter by mean shift, join the neighbors that reached one mode, then merge away the small regions."""
    steps = cv2.TERM_CRITERIA_MAX_ITER, 2, 0
    modes = cv2.pyrMeanShiftFiltering(lab, SPATIAL_RADIUS_PX, COLOR_RADIUS, maxLevel=0, termcrit=steps)
    connectivity_grid = np.zeros(2 * np.array(lab.shape[:2]) - 1, np.uint8)  # the pixels, with a cell between each two
    connectivity_grid[::2, ::2] = 1
    connectivity_grid[1::2, ::2] = cv2.inRange(cv2.absdiff(modes[1:], modes[:-1]), (0,) * 3, (MAX_MODE_DIFFERENCE,) * 3)
    connectivity_grid[::2, 1::2] = cv2.inRange(
        cv2.absdiff(modes[:, 1:], modes[:, :-1]), (0,) * 3, (MAX_MODE_DIFFERENCE,) * 3
    )
    graph = RegionGraph(cv2.connectedComponents(connectivity_grid, connectivity=4)[1][::2, ::2] - 1, lab)
    while (small := graph.sizes < MIN_REGION_PX).any():
        graph.merge(small, graph.find_nearest()[0])
    return graph.regions


def segment_superpixels(lab: np.ndarray, count: int) -> np.ndarray:
    """Merge the mean-shift regions, those that add the least color variance first, until at most `count` are left."""
    graph = RegionGraph(segment_mean_shift(lab), lab)
    while (excess := len(graph.sizes) - count) > 0:
        partners, distances = graph.find_nearest()
        costs = distances / (1 / graph.sizes + 1 / graph.sizes[partners])
        graph.merge(costs.argsort().argsort() < min(excess, len(costs) // 4 + 1), partners)
    return graph.regions


def compute_region_means(regions: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(regions.ravel(), values.ravel()) / np.bincount(regions.ravel())


class RegionGraph:
    """Regions with their sizes, colors and borders, merged many at a time."""

    def __init__(self, regions: np.ndarray, lab: np.ndarray) -> None:
        self.initial_regions = regions
        self.sums = np.stack([np.bincount(regions.ravel(), layer) for layer in (None, *lab.reshape(-1, 3).T)])
        self.merged_index = np.arange(len(self.sizes))
        vertical_pairs, horizontal_pairs = (
            np.stack([regions[1:], regions[:-1]]),
            np.stack([regions[:, 1:], regions[:, :-1]]),
        )
        self.borders = np.hstack([vertical_pairs.reshape(2, -1), horizontal_pairs.reshape(2, -1)]).astype(np.intp)

    @property
    def sizes(self) -> np.ndarray:
        return self.sums[0]

    @property
    def regions(self) -> np.ndarray:
        return self.merged_index[self.initial_regions]

    def find_nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each region's neighbor of the nearest mean color, and the squared distance to it."""
        a, b = self.borders = self.borders.compress(self.borders[0] != self.borders[1], 1)
        colors, count = (self.sums[1:] / self.sizes).astype(np.float32), len(self.sizes)
        distances = np.square(colors.take(a, 1) - colors.take(b, 1)).sum(0).astype(np.int64) * count
        best = np.full(count, np.iinfo(np.int64).max)  # by distance, then index, so no cycle is longer than 2
        np.minimum.at(best, a, distances + b)
        np.minimum.at(best, b, distances + a)
        return best % count, best // count

    def merge(self, is_merged: np.ndarray, partners: np.ndarray) -> None:
        indices = np.arange(len(partners))
        parents = np.where(is_merged, partners, indices)
        parents = np.where(parents[parents] == indices, np.minimum(parents, indices), parents)
        while (parents != (grandparents := parents[parents])).any():
            parents = grandparents
        new_indices = ((parents == indices).cumsum() - 1)[parents]
        self.sums = np.stack([np.bincount(new_indices, row) for row in self.sums])
        self.merged_index, self.borders = new_indices[self.merged_index], new_indices[self.borders]
