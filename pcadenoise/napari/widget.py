"""The Denoise widget. The work runs off the interface's thread, and its result becomes a new layer."""

import threading
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import ComboBox, Container, FloatSlider, ProgressBar, PushButton, create_widget
from napari.layers import Image
from napari.qt.threading import create_worker
from napari.utils.notifications import show_error
from superqt import ensure_main_thread

from pcadenoise.core.data import Data, name_axes
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.tasks import progress, setting
from pcadenoise.jobs.denoise import denoise
from pcadenoise.napari.reader import OURS

# What the new layer takes from the old, so that the two can be compared by hiding one.
APPEARANCE = (
    "rgb",
    "colormap",
    "contrast_limits",
    "gamma",
    "blending",
    "scale",
    "translate",
    "rotate",
    "affine",
    "units",
)


class CancelledError(Exception):
    """Ends the work at its next report of progress."""


class DenoiseWidget(Container):  # type: ignore[type-arg]
    def __init__(self, viewer: napari.Viewer) -> None:
        self._viewer, self._cancelled = viewer, threading.Event()
        self._image: Any = create_widget(name="image", annotation=Image)
        self._preset = ComboBox(name="preset", choices=["fast", "default", "best"], value="default")
        self._strength = FloatSlider(name="strength", value=1.0, min=0.0, max=2.0, step=0.05)
        self._strength.tooltip = "Below 1 some grain stays; above 1 it smooths harder."
        self._start = PushButton(name="start", text="Denoise")
        self._cancel = PushButton(name="cancel", text="Cancel", visible=False)
        self._progress = ProgressBar(name="progress", visible=False)
        super().__init__(widgets=[self._image, self._preset, self._strength, self._start, self._cancel, self._progress])
        self._start.clicked.connect(self._begin)
        self._cancel.clicked.connect(self._cancelled.set)

    def _begin(self) -> None:
        if (layer := self._image.value) is None:
            show_error("Open an image first.")
            return
        self._cancelled.clear()
        self._set_busy(True)
        work = partial(self._denoise, layer, preset=self._preset.value, strength=self._strength.value)
        handlers = {"returned": partial(self._add, layer), "errored": _show, "finished": partial(self._set_busy, False)}
        create_worker(lambda: work(), _connect=handlers)

    def _denoise(self, layer: Image, **settings: Any) -> Any:
        with setting(progress, self._report):
            return denoise(_as_data(layer), **settings)

    def _report(self, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        ensure_main_thread(self._show_progress)(done, total)

    def _show_progress(self, done: int, total: int) -> None:
        self._progress.max, self._progress.value = total, done

    def _set_busy(self, is_busy: bool) -> None:
        self._start.visible, self._cancel.visible, self._progress.visible = not is_busy, is_busy, is_busy
        self._show_progress(0, 0)  # which Qt shows as busy

    def _add(self, source: Image, result: Data) -> None:
        appearance = {name: getattr(source, name) for name in APPEARANCE}
        metadata = source.metadata | {OURS: result.metadata | {"axes": result.axes}}
        self._viewer.add_image(result.samples, name=f"{source.name} denoised", metadata=metadata, **appearance)


def _as_data(layer: Image) -> Data:
    """The layer at full resolution. Only what napari shows as colours, or our reader opened as bands, is channels."""
    samples = np.asarray(layer.data[0] if layer.multiscale else layer.data)
    metadata = dict(layer.metadata.get(OURS, {}))
    if len(axes := metadata.pop("axes", "")) != samples.ndim:
        axes = name_axes(samples.shape[:-1], None) + "S" if layer.rgb else name_axes(samples.shape, None)
    return Data(samples, axes, metadata, alpha=layer.rgb and samples.shape[-1] == 4)


def _show(error: Exception) -> None:
    if isinstance(error, PcaDenoiseError):
        show_error(str(error))
    elif not isinstance(error, CancelledError):
        raise error
