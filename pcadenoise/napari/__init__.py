"""The napari plugin: a reader for .pcaz files and a Denoise widget. napari.yaml declares them."""
