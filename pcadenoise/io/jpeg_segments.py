"""A JPEG's application segments and comments, as far as Pillow does not keep them."""

import hashlib
import re
import struct
from typing import Any

from pcadenoise.io import exif, provenance, xmp
from pcadenoise.io.carried import carried, carry, leave_out

MAX_BYTES = 65_533  # of a segment's content
APP0, APP1, APP13, COMMENT = 0xE0, 0xE1, 0xED, 0xFE
XMP, EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
HAS_EXTENSION = (
    b'<rdf:Description rdf:about="" xmlns:xmpNote="http://ns.adobe.com/xmp/note/" xmpNote:HasExtendedXMP="%s"/>'
)
PHOTOSHOP, RESOURCE, IPTC = b"Photoshop 3.0\0", b"8BIM", 0x0404
INTERPRETED = {
    "APP0": (b"JFIF\0",),
    "APP1": (exif.PREFIX, XMP),
    "APP2": (b"ICC_PROFILE\0", b"MPF\0"),
    "APP13": (PHOTOSHOP,),
    "APP14": (b"Adobe",),
}
# These describe the old file's bytes, and would be false in another.
STALE = {
    ("APP2", b"urn:iso:std:iso:ts:21496"): "gain map",
    ("APP11", b"JP"): "JPEG APP11 (content credentials or JPEG XT)",
}


def to_metadata(segments: list[tuple[str, bytes]]) -> dict[str, Any]:
    metadata: dict[str, Any] = {}
    comments: list[bytes] = []
    for name, body in segments:
        if stale := [what for (place, start), what in STALE.items() if name == place and body.startswith(start)]:
            leave_out(*stale)
        elif name == "COM":
            comments += filter(None, [provenance.take_from(body.decode("latin-1"), metadata).encode("latin-1")])
        elif not body.startswith(INTERPRETED.get(name, ())):
            label = "extended XMP" if body.startswith(EXTENDED_XMP) else f"{name} {_identifier(body)}".strip()
            carry(metadata, "jpeg", label, [APP0 + int(name[3:]), body])
    for comment in comments[:-1]:
        carry(metadata, "jpeg", "further comments", [COMMENT, comment])
    if comments:
        metadata["comment"] = comments[-1]
    resources = (body for name, body in segments if name == "APP13" and body.startswith(PHOTOSHOP))
    _take_resources(b"".join(body.removeprefix(PHOTOSHOP) for body in resources), metadata)
    return metadata


def from_metadata(metadata: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
    """The segments to add, and the metadata that are left for Pillow."""
    rest = dict(metadata)
    if len(exif.PREFIX + rest.get("exif", b"")) > MAX_BYTES:
        del rest["exif"]
        leave_out("EXIF (too long for JPEG)")
    kept = [content for _, content in carried(metadata, "jpeg")]
    resources = b"".join(body for marker, body in kept if marker is None)
    if iptc := metadata.get("iptc"):
        resources = RESOURCE + struct.pack(">HHI", IPTC, 0, len(iptc)) + iptc + bytes(len(iptc) % 2) + resources
    segments = [(APP1, body) for body in _xmp_segments(rest.pop("xmp", b""))]
    segments += [(APP13, PHOTOSHOP + part) for _, part in _parts(resources, MAX_BYTES - len(PHOTOSHOP))]
    segments += [(COMMENT, line.encode()) for line in metadata.get("provenance", [])]
    segments += [(marker, body) for marker, body in kept if marker is not None]
    segments += [(COMMENT, part) for _, part in _parts(rest.pop("comment", b""), MAX_BYTES)]
    return b"".join(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments), rest


def _identifier(body: bytes) -> str:
    found = re.match(rb"[A-Za-z][\w:./-]{2,40}", body)
    return found[0].decode() if found else ""


def _take_resources(content: bytes, metadata: dict[str, Any]) -> None:
    """Photoshop's resources run on from segment to segment. Each is a code, a padded name, a size and padded bytes."""
    start = 0
    while content.startswith(RESOURCE, start) and start + 12 <= len(content):
        code, name_length = struct.unpack_from(">HB", content, start + 4)
        body = start + 6 + (name_length + 2) // 2 * 2 + 4
        size = int.from_bytes(content[body - 4 : body])
        end = body + size + size % 2
        if code != IPTC:
            carry(metadata, "jpeg", "Photoshop resources", [None, content[start:end]])
        elif size:
            metadata["iptc"] = content[body : body + size]
        start = end
    if content[start:].strip(b"\0"):
        leave_out("damaged Photoshop resources")


def _xmp_segments(packet: bytes) -> list[bytes]:
    """A packet too long for one segment goes into Adobe's extension, behind a short one that names its digest."""
    if len(XMP + packet) <= MAX_BYTES:
        return [XMP + packet] if packet else []
    digest = hashlib.md5(packet, usedforsecurity=False).hexdigest().upper().encode()
    heading = EXTENDED_XMP + digest + struct.pack(">I", len(packet))
    parts = [heading + struct.pack(">I", at) + part for at, part in _parts(packet, MAX_BYTES - len(heading) - 4)]
    return [XMP + xmp.with_description(b"", HAS_EXTENSION % digest), *parts]


def _parts(content: bytes, size: int) -> list[tuple[int, bytes]]:
    return [(start, content[start : start + size]) for start in range(0, len(content), size)]
