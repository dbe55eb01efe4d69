"""Leaving out the metadata that may say who, where, when or with what device."""

from typing import Any

from pcadenoise.core.data import Data
from pcadenoise.io.formats import FORMATS, PluginFormat, for_extension
from pcadenoise.io.upgrade import NOW_CARRIED

# Blocks of free-form content, dropped whole.
PERSONAL = {"exif", "xmp", "iptc", "comment", "audio_tags", "zarr_attributes", "carried", "left_out", *NOW_CARRIED}
# ImageJ's header mixes calibration with free text: only these fields stay.
IMPERSONAL_IMAGEJ_FIELDS = {
    "unit", "yunit", "zunit", "tunit", "vunit", "spacing", "finterval", "fps", "mode", "loop", "min", "max",
    "xorigin", "yorigin", "zorigin", "cf", "c0", "c1", "c2", "c3", "c4", "Ranges", "LUTs",
}  # fmt: skip
PERSONAL_OME_FIELDS = {"Name", "Description", "AcquisitionDate"}


def strip_personal(data: Data) -> Data:
    """The same data with only the metadata needed to show and measure it, and its provenance."""
    metadata = {key: value for key, value in data.metadata.items() if key not in PERSONAL}
    if "imagej" in metadata:
        metadata["imagej"] = _only(metadata["imagej"], IMPERSONAL_IMAGEJ_FIELDS)
    if "ome" in metadata:
        metadata["ome"] = [_only(image, image.keys() - PERSONAL_OME_FIELDS) for image in metadata["ome"]]
    for key in list(metadata):
        metadata = _without_personal_header(metadata, key)
    return data.replace(metadata=metadata)


def _without_personal_header(metadata: dict[str, Any], key: str) -> dict[str, Any]:
    """A format's header is stripped by its module. That of a plugin which cannot do so is dropped."""
    if key in FORMATS:
        return getattr(FORMATS[key].load(), "strip", dict)(metadata)
    plugin = for_extension(f".{key}")
    if isinstance(plugin, PluginFormat) and hasattr(plugin.load(), "strip"):
        return plugin.load().strip(metadata)
    is_header = isinstance(plugin, PluginFormat) or key == metadata.get("format")
    return _only(metadata, metadata.keys() - {key}) if is_header else metadata


def _only(fields: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name in names}
