"""The presets for signals."""

from dataclasses import replace

from pcadenoise.denoising.channels import Rotate
from pcadenoise.denoising.combinations import Blend, Each, Pyramid, Split
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Peel
from pcadenoise.denoising.stationary import Stationary
from pcadenoise.denoising.weighing import Weigh
from pcadenoise.noise.model import NoiseModel

# Signals. Which of these suits is found from the data: rhythms (EEG), tones (sound), or recurring shapes (ECG).
RHYTHMS = Stationary(256, pool=(61, 5), level=1.1)
BURSTS = Stationary(256, pool=(7, 3), level=1.3)
TONES = Stationary(2048, pool=(3, 3), level=1.7)
CLICKS = Stationary(32, pool=(3, 1), level=2.0)
SHAPES = Peel(((48,),) * 4, region=(2**16,), size=96, step=2, level=0.35, first_size=256, first_level=0.6)
# At half rate a patch spans twice the time. Only the first few components of the channels repay the search.
LONG_SHAPES = Split(Pyramid(BURSTS, Each(SHAPES, 2), reach=9), CLICKS, count=4)
LONGER_SHAPES = Pyramid(
    Each(replace(SHAPES, patches=((24,),) * 4), 2), Each(replace(SHAPES, patches=((64,),) * 4, step=1), 2), reach=9
)
SIGNAL: dict[str, Estimator] = {
    "fast": Weigh((RHYTHMS, TONES, CLICKS)),
    "default": Weigh((RHYTHMS, BURSTS, TONES), slow=LONG_SHAPES),
    "best": Weigh((RHYTHMS, BURSTS, TONES, Split(LONGER_SHAPES, CLICKS, count=8))),
}
COLOURED_SIGNAL = Blend(TONES, BURSTS, 0.3)  # hum and rumble have too few degrees of freedom to weigh estimators by


def signal_recipe(preset: str, noise: NoiseModel) -> Recipe:
    signal = SIGNAL[preset] if noise.is_white else COLOURED_SIGNAL
    return Recipe(Each(Rotate(signal), 64), halo=(2048,), positions=2**19, values=2**20)
