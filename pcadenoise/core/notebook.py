"""How a job's result shows itself in a notebook."""

import pkgutil
from typing import ClassVar

from pcadenoise.core.errors import PcaDenoiseError


class ShownInNotebooks:
    """Gives a result a notebook view: its repr above its main figure.

    `main_chart` is the `module:function` that makes that figure from the result. Figures are in a higher layer,
    and slow to import, so it is only named here, and a notebook loads it.
    """

    main_chart: ClassVar[str]

    def _repr_html_(self) -> str | None:
        try:
            return pkgutil.resolve_name(self.main_chart)(self).as_html(caption=repr(self))
        except PcaDenoiseError:  # there is nothing to draw, and the repr says why
            return None
