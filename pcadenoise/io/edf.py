"""EDF, EDF+ and BDF recordings, through edfio. The samples are the digital values of the signals that share a rate.

`metadata["edf"]` holds the whole file, deflated, with zeros in their place. So headers, annotations and the other
signals come back byte for byte.
"""

import io
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from pcadenoise.core.arrays import whole
from pcadenoise.core.data import Data
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.io import provenance
from pcadenoise.io.failures import CUT_SHORT

HOLDS = ("sample_rate",)
BDF_START = b"\xffBIOSEMI"
CODES = re.compile(
    r"\b(status|trig(ger)?|stim?|events?|mark(er)?s?|hypnogram)(\b|\d)", re.IGNORECASE
)  # by their labels
RECORD_COUNT = slice(236, 244)  # in the header; -1 while a recording is under way
NOTE_LENGTH = 80


def read(path: Path, *, exclude: Sequence[str], columns: Sequence[str]) -> Data:
    content = path.read_bytes()
    recording = _parsed(content)
    if recording.num_data_records < int(content[RECORD_COUNT]):
        raise PcaDenoiseError(CUT_SHORT)
    del content
    indices = _chosen(recording.signals, exclude, columns)
    signals = [recording.signals[index] for index in indices]
    samples = np.stack([signal.digital for signal in signals], axis=-1)
    for signal in signals:
        signal.digital[:] = 0
    metadata = {
        "edf": {"file": _deflated(recording), "signals": indices},
        "sample_rate": signals[0].sampling_frequency,
        "channel_names": [signal.label for signal in signals],
        "notes": ["digital values, which the header scales"],
        "passed_through": [label for index, label in enumerate(recording.labels) if index not in indices],
    }
    provenance.take_from(signals[0].prefiltering.replace("; ", "\n"), metadata)
    return Data(samples, "TC", metadata)


def write(path: Path, data: Data) -> None:
    content = zlib.decompress(data.metadata["edf"]["file"])
    if path.suffix.lower() != (extension := ".bdf" if content.startswith(BDF_START) else ".edf"):
        raise PcaDenoiseError(f"the recording has the sample width of {extension}; end the name in that")
    recording, samples = _parsed(content), whole(data.samples)
    del content
    signals = [recording.signals[index] for index in data.metadata["edf"]["signals"]]
    if samples.shape != (len(signals[0].digital), len(signals)):
        raise PcaDenoiseError(f"samples of shape {samples.shape} no longer fit their EDF header; write another format")
    for signal, column in zip(signals, samples.T, strict=True):
        signal.digital[:] = column
        if lines := data.metadata.get("provenance"):  # changed samples may overshoot the range that the header declares
            np.clip(signal.digital, *sorted(signal.digital_range), out=signal.digital)
            signal.prefiltering = _with_lines(signal.prefiltering, lines)
    recording.write(path)


def objection(data: Data) -> str | None:
    if "edf" not in data.metadata:
        return "data that did not come from an EDF file, and so lack its header"
    return None if data.dtype.name in ("int16", "int32") else f"{data.dtype.name} samples"


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    recording = _parsed(zlib.decompress(metadata["edf"]["file"]))
    texts = {annotation.text for annotation in recording.annotations}
    if texts and recording.is_continuous:
        recording.set_annotations([])
    else:  # slower, but it keeps the time at which each record starts
        for text in texts:
            recording.drop_annotations(text)
    recording.anonymize()
    for signal in recording.signals:
        signal.transducer_type = ""
    return metadata | {"edf": metadata["edf"] | {"file": _deflated(recording)}}


def _parsed(content: bytes) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of a count of records that differs from the header's
        if content.startswith(BDF_START):
            return edfio.read_bdf(io.BytesIO(content), header_encoding="latin-1")
        return edfio.read_edf(io.BytesIO(content), lazy_load_data=False, header_encoding="latin-1")


def _deflated(recording: Any) -> bytes:
    return zlib.compress(recording.to_bytes(), 1)


def _chosen(signals: Sequence[Any], exclude: Sequence[str], columns: Sequence[str]) -> list[int]:
    """The signals asked for, or all but those of codes; of these, the ones at the rate that has the most samples."""
    labels = [signal.label for signal in signals]
    if unknown := [label for label in (*exclude, *columns) if label not in labels]:
        raise OptionError(f"it has no signal {unknown[0]!r}; its signals are {', '.join(labels)}")
    wanted = [index for index, label in enumerate(labels) if (label in columns if columns else not CODES.search(label))]
    rates = {index: signals[index].samples_per_data_record for index in wanted if labels[index] not in exclude}
    if not rates:
        raise PcaDenoiseError("it has no signal of measurements; name one with --columns")
    counts = Counter(rates.values())
    if columns and len(counts) > 1:
        raise OptionError("those signals differ in their rates; name those of one rate at a time")
    main = max(counts, key=lambda rate: rate * counts[rate])
    return [index for index, rate in rates.items() if rate == main]


def _with_lines(note: str, lines: list[str]) -> str:
    """A signal's note on its filtering with the provenance, which is cut to the room that is left."""
    joined = "; ".join(filter(None, [note, *(line for line in lines if line not in note)]))
    return "".join(letter if " " <= letter <= "~" else "?" for letter in joined[:NOTE_LENGTH])
