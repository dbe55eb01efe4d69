"""The vectors that a basis is fitted on, gathered in as little memory as their number and length allow."""

from dataclasses import dataclass

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.basis import Basis
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.moments import Moments

LONG = 1024  # values; the covariance of shorter vectors is quick to solve, however few they are
MOST_VALUES = 2**28  # of vectors too long for a covariance: 2 GB, such as 4,000 pictures of 256×256


@dataclass(frozen=True, eq=False)
class Gathered:
    """Moments or, while long vectors are fewer than their values, the vectors themselves."""

    content: Moments | tuple[Array, ...]

    @classmethod
    def of(cls, vectors: Array) -> "Gathered":
        """From (..., length) vectors."""
        return cls((vectors.reshape(-1, vectors.shape[-1]),))._compact()

    def merge(self, other: "Gathered") -> "Gathered":
        if isinstance(self.content, Moments) or isinstance(other.content, Moments):
            return Gathered(self.moments().merge(other.moments()))
        return Gathered(self.content + other.content)._compact()

    def moments(self) -> Moments:
        return self.content if isinstance(self.content, Moments) else Moments.of(self._rows(self.content))

    def basis(self) -> Basis:
        """From vectors that were kept, it has only as many components as there are vectors."""
        return Basis.of(self.content) if isinstance(self.content, Moments) else Basis.of_rows(self._rows(self.content))

    def _compact(self) -> "Gathered":
        assert not isinstance(self.content, Moments)
        count, length = sum(map(len, self.content)), self.content[0].shape[1]
        if length <= LONG or length <= min(count, MAX_CHANNELS):
            return Gathered(self.moments())
        if count * length > MOST_VALUES or count > MAX_CHANNELS:
            raise PcaDenoiseError(
                f"{count:,} patches of {length:,} values are over the limit of {MAX_CHANNELS:,} such patches and "
                f"{MOST_VALUES:,} values; use smaller patches, or fewer"
            )
        return self

    @staticmethod
    def _rows(pieces: tuple[Array, ...]) -> Array:
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
