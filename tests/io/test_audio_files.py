import struct

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal
from scipy.io import wavfile

from pcadenoise import io
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import riff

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


def wav_file(path, *chunks, bits=16, valid_bits=16, speakers=0x33, family="00001000800000aa00389b71", rf64=False):
    """Four channels in the extensible format, with the chunks after the samples."""
    layout = struct.pack("<HHIIHHHHII", 0xFFFE, 4, 8000, 4000 * bits, bits // 2, bits, 22, valid_bits, speakers, 1)
    samples = bytes(range(240))
    body = riff.chunk("fmt ", layout + bytes.fromhex(family)) + riff.chunk("data", samples) + b"".join(chunks)
    if rf64:
        sizes = riff.chunk("ds64", struct.pack("<3QI", len(body) + 40, len(samples), 480 // bits, 0))
        path.write_bytes(b"RF64\xff\xff\xff\xffWAVE" + sizes + body.replace(b"data\xf0\0\0\0", b"data\xff\xff\xff\xff"))
    else:
        path.write_bytes(riff.chunk("RIFF", b"WAVE" + body))
    return path


@pytest.mark.parametrize("rf64", [False, True])
def test_wav_chunks_come_back_as_they_were(tmp_path, rewrite, left_out, rf64):
    kept = [riff.chunk("guan", b"bat"), riff.chunk("LIST", b"adtl" + riff.chunk("note", b"\1\0\0\0dawn\0"))]
    kept += [riff.chunk("guan", b"a second of that name")]
    tags = [riff.chunk("IART", "Zoë\0".encode()), riff.chunk("INAM", b"\xe9t\xe9\0"), riff.chunk("IENG", b"Al\0")]
    info, stale = riff.chunk("LIST", b"INFO" + b"".join(tags)), riff.chunk("MD5 ", bytes(16))
    source = wav_file(tmp_path / "a.wav", *kept, info, stale, rf64=rf64)
    back = rewrite(source)
    assert all(chunk in back.read_bytes() for chunk in kept + tags)
    assert_array_equal(soundfile.read(back)[0], soundfile.read(source)[0])
    assert soundfile.info(back).format == soundfile.info(source).format
    assert left_out(source) == ["WAV MD5"]
    assert set(left_out(source, ".flac")) == {"WAV MD5", "WAV guan", "WAV adtl", "WAV INFO INAM", "WAV INFO IENG"}
    with soundfile.SoundFile(rewrite(source, ".flac")) as flac:
        assert flac.artist == "Zoë"


@pytest.mark.parametrize(
    "kind", [{"speakers": 0x603}, {"bits": 24, "valid_bits": 20}, {"speakers": 0, "family": "2107d3118644c8c1ca000000"}]
)
def test_speakers_valid_bits_and_ambisonics_outlast_stripping(tmp_path, kind):
    source = wav_file(tmp_path / "a.wav", **kind)
    io.write(back := tmp_path / "b.wav", io.strip_personal(io.read(source)))
    assert back.read_bytes()[12:60] == source.read_bytes()[12:60]


def test_speakers_travel_through_flac(tmp_path, rewrite):
    back = rewrite(rewrite(wav_file(tmp_path / "a.wav", speakers=0x603), ".flac"), ".wav")
    assert "Channel Mask  : 0x603" in soundfile.info(back).extra_info


def test_a_chunk_without_its_padding_does_not_hide_the_next(tmp_path, rewrite):
    source = wav_file(tmp_path / "a.wav", riff.chunk("iXML", b"odd")[:-1], last := riff.chunk("cart", b"next"))
    assert last in rewrite(source).read_bytes()


def test_flac_tags_and_pictures_come_back(record, rewrite, left_out):
    content = (source := record("FLAC")).read_bytes()
    comments = [b"ARTIST=Ann", b"ARTIST=Bo", b"REPLAYGAIN_TRACK_GAIN=-3 dB"]
    tags = struct.pack("<II", 0, 3) + b"".join(struct.pack("<I", len(each)) + each for each in comments)
    picture = struct.pack(">II9sI16xI5s", 3, 9, b"image/png", 0, 5, b"cover")
    blocks = b"\4" + len(tags).to_bytes(3) + tags + b"\x86" + len(picture).to_bytes(3) + picture
    source.write_bytes(content[:42] + blocks + content[content.index(b"\xff\xf8", 42) :])
    back = rewrite(source)
    assert all(part in back.read_bytes() for part in [*comments, picture])
    assert_array_equal(soundfile.read(back)[0], soundfile.read(source)[0])
    assert left_out(source) == []
    assert left_out(source, ".wav") == ["FLAC tag ARTIST", "FLAC tag REPLAYGAIN_TRACK_GAIN", "FLAC picture"]


@pytest.mark.parametrize("channels", [1, 2])
def test_a_flac_written_into_a_pipe_is_read_to_its_end(record, monkeypatch, channels):
    monkeypatch.setattr("pcadenoise.io.audio.STRETCH", 1000)
    samples = io.read(source := record("FLAC", "PCM_24", channels)).samples
    content = source.read_bytes()
    source.write_bytes(content[:22] + bytes(20) + content[42:])  # no count of samples, and no checksum
    assert_array_equal(io.read(source).samples, samples, strict=True)


def test_a_flac_behind_an_id3_tag_is_read(record, left_out):
    source = record("FLAC")
    source.write_bytes(b"ID3\3\0\0\0\0\1\2" + bytes(130) + source.read_bytes())
    assert left_out(source) == ["ID3 tags"]
