"""Leaving out the metadata that may say who, where, when or with what device."""

from typing import Any

from pcadenoise.core.data import Data
from pcadenoise.io.formats import FORMATS, PluginFormat, for_extension

# Blocks of free-form content, dropped whole.
PERSONAL = {
    "exif", "xmp", "iptc", "comment", "png_text", "tiff_text", "tiff_map", "audio_tags", "wav_chunks",
    "zarr_attributes", "carried", "left_out",
}  # fmt: skip

# Headers that mix calibration with free text: only the fields named here stay.
IMPERSONAL_FIELDS = {
    "imagej": {
        "unit", "yunit", "zunit", "tunit", "vunit", "spacing", "finterval", "fps", "mode", "loop",
        "min", "max", "xorigin", "yorigin", "zorigin", "cf", "c0", "c1", "c2", "c3", "c4",
        "Ranges", "LUTs",
    },
    "envi": {
        "interleave", "wavelength", "wavelength units", "fwhm", "bbl", "band names",
        "default bands", "data ignore value", "reflectance scale factor", "data gain values",
        "data offset values", "file type", "classes", "class names", "class lookup",
    },
}  # fmt: skip
PERSONAL_OME_FIELDS = {"Name", "Description", "AcquisitionDate"}


def strip_personal(data: Data) -> Data:
    """The same data with only the metadata needed to show and measure it."""
    metadata = {key: value for key, value in data.metadata.items() if key not in PERSONAL}
    for key in IMPERSONAL_FIELDS.keys() & metadata.keys():
        metadata[key] = _only(metadata[key], IMPERSONAL_FIELDS[key])
    if "ome" in metadata:
        images = metadata["ome"]
        metadata["ome"] = [_only(image, image.keys() - PERSONAL_OME_FIELDS) for image in images]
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
