import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.jobs.compress import compression_pipeline


@pytest.mark.parametrize("channels", [slice(3), 1])
def test_more_quality_gives_more_bytes_and_less_error(photo, channels):
    crop = photo[100:233, 150:301, channels]
    runs = [compression_pipeline(quality=quality).run(crop) for quality in (0, 30, 60, 90)]
    assert (np.diff([run.measures["bytes"] for run in runs]) > 0).all()
    assert (np.diff([run.measures["mse"] for run in runs]) < 0).all()
    decoded = pca.decompress(runs[2].encoded.to_bytes())
    assert np.mean((decoded - crop.astype(float)) ** 2) == pytest.approx(runs[2].measures["mse"])


def test_quality_means_the_same_at_any_depth(photo):
    crop = photo[300:460, 100:260]
    sizes = [len(pca.compress(each, quality=70)) for each in (crop, crop.astype("u2") * 257, crop / 255)]
    assert max(sizes) < 1.1 * min(sizes)


def test_a_photos_size_is_spent_on_what_shows_from_a_distance(photo):
    crop = photo[:256, 128:384]
    plain = pca.compress(crop, psnr=31)
    weighted = pca.compress(crop, size=len(plain))
    errors = [
        gaussian_filter(pca.decompress(each) - crop.astype(float), (2, 2, 0))[..., 1].std()
        for each in (plain, weighted)
    ]
    assert 0.95 * len(plain) <= len(weighted) <= len(plain)
    assert errors[1] < 0.8 * errors[0]


def test_quality_is_refused_for_what_is_no_picture():
    with pytest.raises(pca.OptionError, match="psnr"):
        pca.compress(np.sin(np.arange(500)), quality=80)
