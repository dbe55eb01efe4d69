"""The presets for signals."""

from dataclasses import dataclass

from scipy.ndimage import uniform_filter1d

from pcadenoise.denoising.channels import Rotate
from pcadenoise.denoising.combinations import Each, Pyramid, Split
from pcadenoise.denoising.engine import Recipe
from pcadenoise.denoising.estimators import Estimator, Peel
from pcadenoise.denoising.matrices import Floats
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.planes import Planes
from pcadenoise.denoising.sound import Tracking, Whitened
from pcadenoise.denoising.sources import Sources
from pcadenoise.denoising.stationary import MOST_JOINT, Stationary
from pcadenoise.denoising.weighing import Weigh
from pcadenoise.noise.model import NoiseModel

MEAN_REACH = 4097  # samples: the mean of so many holds next to no noise


@dataclass(frozen=True)
class Remainder:
    """The pilot, with what `estimator` finds in the rest of the samples."""

    estimator: Estimator

    def __call__(self, noisy: Planes) -> Floats:
        return noisy.guide + self.estimator(Planes(noisy.samples - noisy.guide))


def local_mean(noisy: Planes) -> Floats:
    """Shrinking takes from a level that is faint beside the noise, as that of sparse counts is. This gives it back."""
    return uniform_filter1d(uniform_filter1d(noisy.samples, MEAN_REACH), MEAN_REACH)


# White noise. Which estimator suits is found from the data: rhythms (EEG), tones (sound) or recurring shapes (ECG).
RHYTHMS = Stationary(256, pool=(61, 5), level=1.15, context=None)
BURSTS = Stationary(256, pool=(7, 3), level=1.1)
TONES = Stationary(2048, pool=(3, 3), level=1.4)
CLICKS = Stationary(32, pool=(3, 1), level=2.0)
SHORT, MEDIUM, LONG = (
    Each(Peel(((length,),) * 4, region=(2**16,), size=96, step=step, level=0.35, first_size=256, first_level=0.6), 2)
    for length, step in ((24, 2), (48, 2), (64, 1))
)
# At half rate a patch spans twice the time. Only the first few components of the channels repay the search for shapes.
WHITE: dict[str, Estimator] = {
    "fast": Weigh((RHYTHMS, TONES, CLICKS)),
    "default": Weigh((RHYTHMS, BURSTS, TONES), slow=Split(Pyramid(BURSTS, MEDIUM, reach=9), CLICKS, count=4)),
    "best": Weigh((RHYTHMS, BURSTS, TONES, Split(Pyramid(SHORT, LONG, reach=9), CLICKS, count=8))),
}

# Noise that was found in the pauses. It is seldom steady or Gaussian enough to weigh estimators by.
FROM_PAUSES = {
    "fast": Tracking((1024,)),
    "default": Tracking((512, 2048)),
    "best": Tracking((256, 512, 1024, 2048)),
}

# With very many channels, what they share is estimated first. This then finds what one has alone, such as a spike.
OWN_EVENTS = Each(Stationary(64, pool=(3, 3), level=1.7), 4 * MOST_JOINT)


def signal_recipe(preset: str, noise: NoiseModel) -> Recipe:
    if noise.pauses and not noise.is_white:
        values = 2**16 * max(4, noise.channels)  # a tile must be long enough to hold pauses
        return Recipe(Passes(FROM_PAUSES[preset], Remainder(local_mean)), (2**14,), positions=2**20, values=values)
    white, is_many = Each(Rotate(WHITE[preset]), MOST_JOINT), noise.channels > MOST_JOINT
    passes = Passes(Sources(white), Remainder(OWN_EVENTS)) if is_many else Passes(white, Remainder(local_mean))
    estimator = passes if noise.is_white else Whitened(passes)
    return Recipe(estimator, (64,), positions=2**19) if is_many else Recipe(estimator, (2048,), 2**19, values=2**20)
