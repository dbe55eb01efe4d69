"""How a job's result shows itself in a notebook."""

import pkgutil
from typing import ClassVar


class ShownInNotebooks:
    """Gives a result a notebook view: its repr above its main figure.

    `main_chart` is the `module:function` that makes that figure from the result. Figures are a layer above the jobs,
    and slow to import, so it is only named here, and a notebook loads it.
    """

    main_chart: ClassVar[str]

    def _repr_html_(self) -> str:
        return pkgutil.resolve_name(self.main_chart)(self).as_html(caption=repr(self))
