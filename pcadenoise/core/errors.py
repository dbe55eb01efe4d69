"""The errors that a user can cause, and the checks of options that raise them."""

import math
from numbers import Integral, Real


class PcaDenoiseError(Exception):
    """Bad input or a request that cannot be met. The message is one line and says what to do.

    Examples
    --------
    >>> try:
    ...     pca.read("absent.png")
    ... except pca.PcaDenoiseError as error:
    ...     print(error)
    cannot read absent.png: ...
    """


class OptionError(PcaDenoiseError):
    """A wrong option, or options that do not go together.

    Examples
    --------
    >>> try:
    ...     pca.denoise(np.eye(8), k=0)
    ... except pca.OptionError as error:
    ...     print(error)
    k must be a whole number of at least 1, not 0
    """


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: object, least: float = 0, most: float = math.inf) -> None:
    """Refuse anything but a finite number from `least` to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not (math.isfinite(value) and least <= float(value) <= most)
    ):
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise OptionError(f"{name} must be a number {bounds}, not {value!r}")
