"""XMP packets. They are edited as text, so that all else in them stays byte for byte."""

import re
from typing import Any

from pcadenoise.io import provenance

END = b"</rdf:RDF>"
START = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
EMPTY = START + END + b"</x:xmpmeta>"
HISTORY = b'<rdf:Description rdf:about="" xmlns:pcadenoise="urn:pcadenoise:" pcadenoise:Provenance="%s"/>'
LINE_BREAK = b"&#xA;"
ORIENTATION = re.compile(rb"""(tiff:Orientation(?:=["']|>))\d""")
# What announces a gain map, a depth map or a video behind a JPEG's own picture.
APPENDED = rb"G?Container:Directory|hdrgm:\w+|HDRGainMap:\w+|G?Camera:(?:MotionPhoto|MicroVideo)\w*"
ANNOUNCEMENT = re.compile(rb"""\s(?:%s)=(["']).*?\1|<(%s)\b.*?</\2>""" % (APPENDED, APPENDED), re.DOTALL)


def upright(packet: bytes) -> bytes:
    return ORIENTATION.sub(rb"\g<1>1", packet)


def without_announcements(packet: bytes) -> bytes:
    return ANNOUNCEMENT.sub(b"", packet)


def with_description(packet: bytes, description: bytes) -> bytes:
    head, end, tail = (packet if END in packet else packet + EMPTY).rpartition(END)
    return head + description + end + tail


def with_provenance(metadata: dict[str, Any]) -> bytes:
    """The packet for a format that has no other place for text."""
    packet, text = metadata.get("xmp", b""), provenance.as_text(metadata).encode()
    return with_description(packet, HISTORY % text.replace(b"\n", LINE_BREAK)) if text else packet


def take_provenance(metadata: dict[str, Any]) -> None:
    """Undo `with_provenance`."""
    if found := re.search(HISTORY % b'([^"]*)', metadata.get("xmp", b"")):
        provenance.take_from(found[1].replace(LINE_BREAK, b"\n").decode("latin-1"), metadata)
        if rest := metadata.pop("xmp").replace(found[0], b"").removesuffix(EMPTY):
            metadata["xmp"] = rest
