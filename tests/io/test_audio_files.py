import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy.io import wavfile

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError

WAV_SUBTYPES = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
KINDS = [(container, subtype) for container in ("WAV", "WAVEX", "RF64") for subtype in WAV_SUBTYPES]
KINDS += [("FLAC", subtype) for subtype in ("PCM_S8", "PCM_16", "PCM_24")]


@pytest.fixture
def record(tmp_path, noise):
    def make(container="WAV", subtype="PCM_16", channels=2):
        path = tmp_path / ("a.flac" if container == "FLAC" else "a.wav")
        soundfile.write(path, np.tanh(noise((5001, channels), float)), 22_050, subtype, format=container)
        return path

    return make


@pytest.mark.parametrize(("container", "subtype"), KINDS)
@pytest.mark.parametrize("channels", [1, 6])
def test_rate_depth_and_channels_come_back(record, rewrite, container, subtype, channels):
    source = record(container, subtype, channels)
    assert io.exact_extension(io.read(source)) == source.suffix
    back = soundfile.info(rewrite(source))
    assert (back.format, back.subtype, back.samplerate, back.channels) == (container, subtype, 22_050, channels)
    assert_array_equal(soundfile.read(back.name)[0], soundfile.read(source)[0])


@pytest.mark.filterwarnings("ignore:Chunk")
@pytest.mark.parametrize("subtype", WAV_SUBTYPES[:6])
def test_samples_are_the_stored_values(record, subtype):
    _, stored = wavfile.read(source := record(subtype=subtype))
    data = io.read(source)
    assert data.axes == "TC"
    assert_array_equal(data.samples, stored >> 8 if subtype == "PCM_24" else stored, strict=True)


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_lazy_regions_match(record, container):
    source = record(container, "PCM_24", 3)
    lazy, samples = io.read(source, lazy=True).samples, io.read(source).samples
    for key in [np.s_[4100:4700, :], np.s_[7, 1:], np.s_[4990:9000, 2], np.s_[:, :]]:
        assert_array_equal(lazy[key], samples[key], strict=True)


def test_overshoot_in_24_bits_is_clipped_not_wrapped(tmp_path):
    loud = Data(np.array([2**23 + 5, -(2**23) - 5, 7], np.int32), "T", {"sample_rate": 8000, "subtype": "PCM_24"})
    io.write(path := tmp_path / "a.wav", loud)
    assert io.read(path).samples.tolist() == [2**23 - 1, -(2**23), 7]


def test_mu_law_keeps_its_sign_at_full_scale_and_is_not_exact_off_its_grid(tmp_path):
    metadata = {"sample_rate": 8000, "subtype": "ULAW", "format": "wav"}
    loud = Data(np.array([32_767, -32_768], np.int16), "T", metadata)
    io.write(path := tmp_path / "a.wav", loud)
    assert io.read(path).samples.tolist() == [32_124, -32_124]
    assert io.exact_extension(loud) == ".flac"


@pytest.mark.parametrize(("container", "subtype", "other"), [("WAV", "PCM_U8", ".flac"), ("FLAC", "PCM_S8", ".wav")])
def test_8_bits_sound_the_same_in_either_format(record, rewrite, container, subtype, other):
    source = record(container, subtype)
    assert_array_equal(soundfile.read(rewrite(source, other))[0], soundfile.read(source)[0])


def test_adpcm_comes_back_as_16_bits(record, rewrite):
    source = record(subtype="IMA_ADPCM")
    assert_array_equal(wavfile.read(rewrite(source))[1], soundfile.read(source, dtype="int16")[0])


@pytest.mark.parametrize("container", ["WAV", "RF64", "FLAC"])
def test_a_recording_cut_short_is_refused(record, container):
    source = record(container)
    source.write_bytes(source.read_bytes()[:-999])
    with pytest.raises(PcaDenoiseError, match=f"cannot read {source.name}"):
        io.read(source)


def test_a_wav_written_into_a_pipe_is_read_to_its_end(record):
    content = bytearray((source := record()).read_bytes())
    struct.pack_into("<I", content, content.index(b"data") + 4, 0xFFFF_FFFF)
    source.write_bytes(content)
    assert io.read(source).shape == (5001, 2)


def test_tags_speakers_and_broadcast_chunks_come_back(tmp_path, noise, rewrite):
    metadata = {"sample_rate": 8000, "container": "WAVEX", "audio_tags": {"artist": "Zoë"}}
    metadata |= {"speakers": struct.pack("<I", 0x600), "wav_chunks": {"iXML": b"<take>3</take> "}}
    io.write(source := tmp_path / "a.wav", Data(noise((9, 2), "int16"), "TC", metadata))
    assert io.read(rewrite(source)).metadata.items() >= metadata.items()
    assert "Channel Mask  : 0x600" in soundfile.info(source).extra_info
