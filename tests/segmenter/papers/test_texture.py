import numpy as np
from scipy import ndimage

from streamproc_segmenter.papers.texture import Texture, apply_filter_bank


def test_filters_are_gaussians_laplacians_and_derivatives():
    lab = np.zeros((81, 81, 3))
    lab[40, 40] = 1, 2, 3
    responses = apply_filter_bank(lab).T
    expected = [ndimage.gaussian_filter(lab[..., channel], sigma) for sigma in (1, 2, 4) for channel in range(3)]
    expected += [ndimage.gaussian_laplace(lab[..., 0], sigma) for sigma in (1, 2, 4, 8)]
    expected += [ndimage.gaussian_filter(lab[..., 0], sigma, order) for sigma in (2, 4) for order in ((1, 0), (0, 1))]
    assert len(responses) == len(expected) == 17
    assert min(np.corrcoef(ours, theirs.ravel())[0, 1] for ours, theirs in zip(responses, expected, strict=True)) > 0.95


def test_texture_tells_apart_stripes_of_the_same_colors():
    rng = np.random.default_rng(0)
    y, x = np.indices((48, 48))
    regions = y // 16 * 3 + x // 16
    masks = (rng.random((30, 9)) < 0.4)[:, regions]
    shades = 128 + 40 * np.sin(np.where(masks, x, y) * 0.6)
    labs = (shades[..., None] + rng.normal(0, 5, (30, 48, 48, 3))).astype(np.uint8)
    texture = Texture.fit(labs[:25], [regions] * 25, masks[:25])
    assert np.mean([texture.predict_log_odds(lab, regions) > 0 for lab in labs[25:]] == masks[25:]) > 0.95
