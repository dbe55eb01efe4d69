"""The .pcaz codec. docs/format.md specifies the format; docs/compression.md says how the encoder works."""
