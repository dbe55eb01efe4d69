"""The .pcaz codec. docs/format.md specifies the format; docs/compression.md says how the encoder works.

Each part imports only those below it:

    rate        the promises, and the search for the step that keeps them; start at `compressor`
    container   the header, the checksums and the tiles' places in the file
    tiles       one tile to bytes and back; start at `encoding` and `decoding`
    entropy     planes of integers to bytes and back
    transform   one plane: its patches, their bases, the quantiser and the smoothing filter
    wire        plain fields
    pointers    what kernels use in place of arrays

Nothing that a decoder runs uses `fastmath`, BLAS or fused multiply-add on samples, so a file decodes to the same bits
on every processor. Any constant that a decoder reads is part of the format, and tests/golden holds it in place; a
module that also has constants for the encoder to tune says which are which. The version picks the entropy decoder.
"""
