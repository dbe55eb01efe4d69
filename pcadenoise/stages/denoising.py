"""The stage that denoises by local PCA."""

from dataclasses import dataclass

from pcadenoise.core.channels import Channels, are_separate, check_channels, joined_channels
from pcadenoise.core.errors import OptionError, check_number
from pcadenoise.core.samples import check_result_dtype
from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.model import NoiseModel
from pcadenoise.pipeline import Pipeline, Run, Stage
from pcadenoise.stages.noise import EstimateNoise

PRESETS = ("fast", "default", "best")
MOST_STRENGTH = 100


@dataclass(frozen=True)
class Denoise(Stage):
    """Remove the noise that `run.noise` describes. After another denoiser, it carries on from that one's result.

    Parameters
    ----------
    preset : "fast", "default" or "best"
        Speed against quality.
    strength : float
        Below 1, only that share of the noise is removed; above 1, the noise is taken to be that many times stronger.
    colour_strength : float, optional
        The same for what differs between the channels. By default it follows `strength`.
    channels : "joint" or "separate", optional
        Whether channels may inform each other. By default, only a picture's or stack's few `C` channels may not.
    dtype : "float32" or "float64", optional
        The result's type; by default the input's.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 10, (64, 64))
    >>> run = pca.Pipeline([pca.stages.EstimateNoise(), pca.stages.Denoise("fast")]).run(noise)
    >>> bool(run.output().std() < 2)
    True
    """

    preset: str = "default"
    strength: float = 1.0
    colour_strength: float | None = None
    channels: Channels = None
    dtype: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.preset) and self.preset not in PRESETS:
            raise OptionError(f"the preset must be one of {', '.join(PRESETS)} or a recipe, not {self.preset!r}")
        check_number("strength", self.strength, 0, MOST_STRENGTH)
        if self.colour_strength is not None:
            check_number("the colour strength", self.colour_strength, 0, MOST_STRENGTH)
        check_channels(self.channels)
        check_result_dtype(self.dtype)

    def __call__(self, run: Run) -> Run:
        run = with_noise_known(run, self.channels)
        data, model = run.visible, run.noise
        if model.is_silent or self._strengths(data) == (0, 0):
            return run.with_result(run.data, self.dtype) if self.dtype else run.replace(result=run.data)
        parts = [(data, model)]
        if are_separate(data, run.source.axes, self.channels):
            parts = [(data.channel(index), model.of_channel(index)) for index in range(data.channels)]
        results, methods = zip(*(self._denoised(*part, run.layout.time_axis == 0) for part in parts), strict=True)
        run = run.with_result(joined_channels(results), self.dtype)
        return run.measured(method="; ".join(dict.fromkeys(filter(None, methods)))) if any(methods) else run

    def _strengths(self, data: Tiled) -> tuple[float, float]:
        colour = self.strength if self.colour_strength is None or data.channels == 1 else self.colour_strength
        return self.strength, colour

    def _denoised(self, data: Tiled, model: NoiseModel, is_time: bool) -> tuple[Tiled, str]:
        """The unrounded result and, for a movie, how it was treated."""
        from pcadenoise.denoising.presets import choose_recipe
        from pcadenoise.denoising.tiles import denoised

        if len(data.space) == 3 and isinstance(self.preset, str):
            from pcadenoise.denoising.movies.choice import stack_recipe

            recipe, method = stack_recipe(self.preset, data, model, is_time)
        else:
            recipe, method = choose_recipe(self.preset, len(data.space), model), ""
        return denoised(data, model, recipe, self._strengths(data)), method


def with_noise_known(run: Run, channels: Channels = None) -> Run:
    """The run that a denoiser starts from: on the latest result, and with the noise that is in those samples."""
    run = run.continued()
    if run.has("noise"):
        return run
    return Pipeline([run.parts.get("noise_stage") or EstimateNoise(channels=channels)])(run)
