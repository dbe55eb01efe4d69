"""The stage that denoises by local PCA."""

from dataclasses import dataclass

from pcadenoise.core.errors import OptionError, check_number
from pcadenoise.pipeline import Run, Stage

PRESETS = ("fast", "default", "best")
MOST_STRENGTH = 100


@dataclass(frozen=True)
class Denoise(Stage):
    """Remove the noise that `run.noise` describes, with the preset fast, default or best.

    A `strength` below 1 removes only that share of the noise, and leaves the rest as grain; one above 1 takes the
    noise to be that many times stronger. `colour_strength` does the same for what differs between the channels, and
    by default follows `strength`.
    """

    preset: str = "default"
    strength: float = 1.0
    colour_strength: float | None = None

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise OptionError(f"the preset must be one of {', '.join(PRESETS)}, not {self.preset!r}")
        check_number("strength", self.strength, 0, MOST_STRENGTH)
        if self.colour_strength is not None:
            check_number("the colour strength", self.colour_strength, 0, MOST_STRENGTH)

    def __call__(self, run: Run) -> Run:
        data, model = run.data, run.noise
        colour = self.strength if self.colour_strength is None or data.channels == 1 else self.colour_strength
        if model.is_silent or self.strength == colour == 0:
            return run.replace(result=data)
        from pcadenoise.denoising.presets import choose_recipe
        from pcadenoise.denoising.tiles import denoised

        recipe = choose_recipe(self.preset, len(data.space), model)
        return run.replace(result=denoised(data, model, recipe, (self.strength, colour)).cast_like(data))
