"""A user's session in a real napari. The test runs it under Xvfb, and gives it the path of a screenshot to save."""

import sys
import threading
import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtWidgets import QApplication
from skimage.data import astronaut

import pcadenoise as pca
from pcadenoise.napari import widget as module
from pcadenoise.zarr import write_compressed


def wait_until(condition):
    deadline = time.monotonic() + 600  # the first run compiles
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


clean = astronaut()[20:220, 120:330]
noisy = np.clip(clean + np.random.default_rng(0).normal(0, 20, clean.shape), 0, 255).astype(np.uint8)
Path("photo.pcaz").write_bytes(pca.compress(pca.Data(noisy, "YXS"), max_error=0))

viewer = napari.Viewer()
_, widget = viewer.window.add_plugin_dock_widget("pcadenoise", "Denoise")
(source,) = viewer.open("photo.pcaz", plugin="pcadenoise")
assert source.rgb and not isinstance(source.data, np.ndarray) and widget.image.value is source
source.scale = (2, 2)

# The work waits at its start, so that the test can act while it is under way.
may_go, threads, shown = threading.Event(), [], []


def held_denoise(*arguments, **settings):
    threads.append(threading.current_thread())
    may_go.wait()
    return pca.denoise(*arguments, **settings)


module.denoise = held_denoise
widget.progress.changed.connect(shown.append)
widget.preset.value, widget.strength.value = "fast", 0.9

widget.start.native.click()
widget.cancel.native.click()
may_go.set()
wait_until(lambda: widget.start.visible)
assert len(viewer.layers) == 1

may_go.clear()
widget.start.native.click()
assert widget.progress.visible
may_go.set()
wait_until(lambda: widget.start.visible)
result = viewer.layers["photo denoised"]
assert threading.main_thread() not in threads and max(shown) >= 1
np.testing.assert_array_equal(result.data, pca.denoise(pca.Data(noisy, "YXS"), preset="fast", strength=0.9).samples)
assert list(result.scale) == [2, 2] and "preset=fast" in result.metadata["pcadenoise"]["provenance"][0]

write_compressed("photo.zarr", noisy)
(store,) = viewer.open("photo.zarr", plugin="napari")
np.testing.assert_array_equal(store.data, noisy)
viewer.layers.remove(store)

viewer.window.resize(1200, 700)
viewer.grid.enabled = True
QApplication.processEvents()
viewer.reset_view()
viewer.screenshot(sys.argv[1], canvas_only=False, flash=False)
viewer.close()
