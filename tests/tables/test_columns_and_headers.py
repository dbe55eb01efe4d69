"""Which columns are measurements, which row is a header, and the options that settle the rest."""

import numpy as np
import pandas as pd
import pytest

import pcadenoise as pca
from pcadenoise.core.columns import measured_columns
from pcadenoise.io import strip_personal

ROWS = 1200
random = np.random.default_rng(0)
ticks = np.arange(ROWS)
wave = np.sin(ticks / 40) + random.normal(0, 0.1, ROWS)

CODES = {
    "flags": random.random(ROWS) < 0.1,
    "flags with gaps": np.where(ticks % 7, random.integers(0, 2, ROWS), np.nan),
    "logic levels": random.choice([0, 3.3], ROWS),
    "replies": random.choice([200, 404, 500], ROWS, p=[0.9, 0.07, 0.03]),
    "stations": random.choice(random.integers(1000, 9999, 150), ROWS),
    "twenty classes": random.integers(1, 21, ROWS),
    "a counter that wraps": ticks % 256,
    "set points": random.uniform(15, 25, 20).round(1).repeat(60),
}
MEASUREMENTS = {
    "floats": wave,
    "tenths": (20 + wave / 3).round(1),
    "a converter's steps": (30 * wave).round(),
    "scaled steps": ((30 * wave).round() * 4.88).round(),
    "counts": random.poisson(20, ROWS),
    "a clipped wave": (200 * wave).round().clip(-150, 150),
}


@pytest.mark.parametrize("kind", [*CODES, *MEASUREMENTS])
def test_codes_are_told_from_measurements_by_their_values(kind):
    values = (CODES | MEASUREMENTS)[kind].astype(float)
    assert measured_columns(["a", "b"], {0: wave, 1: values}) == ([0] if kind in CODES else [0, 1])


@pytest.mark.parametrize("heading", ["sensor_id", "Error code", "status", "hour", "Unnamed: 0"])
def test_codes_are_told_by_their_heading(heading):
    assert measured_columns(["a", heading], {0: wave, 1: MEASUREMENTS["counts"]}) == [0]


def test_sparse_counts_are_channels_where_there_is_nothing_else():
    assert measured_columns(["t", "a"], {0: ticks, 1: random.poisson(0.3, ROWS)}) == [1]


def test_flags_codes_and_shuffled_row_names_survive_denoising_and_lossy_compression(command):
    frame = pd.DataFrame({"level": wave, "valve": CODES["flags"] * 1, "reply": CODES["replies"]})
    frame = frame.set_axis(random.permutation(ROWS))
    frame.to_csv("log.csv")
    command("denoise", "log.csv")
    command("compress", "log.csv", "--psnr", 20, "-o", "log.pcaz")
    command("decompress", "log.pcaz", "-o", "back.csv")
    for name in ("log.denoised.csv", "back.csv"):
        after = pd.read_csv(name, index_col=0)
        assert after.drop(columns="level").equals(frame.drop(columns="level"))
        assert not np.allclose(after["level"], frame["level"])


def test_row_names_and_codes_are_no_variables_but_ratings_are(tmp_path):
    frame = pd.DataFrame({"a": wave, "rating": ticks % 7 // 2, "zip": CODES["stations"]}, random.permutation(ROWS))
    frame.to_csv(tmp_path / "a.csv")
    assert pca.analyse_table(tmp_path / "a.csv").columns == ["a", "rating"]


def read(folder, text, **options):
    (folder / "a.csv").write_text(text)
    return pca.read(folder / "a.csv", **options)


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


DIGITS = lines(random.integers(0, 9, (40, 3)))
FLOATS = lines(random.normal(1, 2, (40, 3)).round(3))


@pytest.mark.parametrize(
    ("first", "rest", "is_header"),
    [
        ("1,2,3", DIGITS, False),
        ("8,4,0", DIGITS, False),
        ("0,0,0", FLOATS, False),
        ("0.5,1.5,2.5", FLOATS, False),
        ("NA,NA,NA", FLOATS, False),
        ("0,1,2", lines([step / 8, step % 7 + 0.5, step % 3 + 0.5] for step in range(1, 41)), False),
        ("0,1,2", FLOATS, True),
        ("2019,2020,2021", DIGITS, True),
        ("400,450,520", FLOATS, True),
        ("dose,1,5", FLOATS, True),
        ("1,2,4", FLOATS, None),
        ("50,100,500", DIGITS, None),
        ("oops,1.25,0.5", FLOATS, None),
    ],
)
def test_a_first_row_is_a_header_only_if_it_is_clearly_unlike_the_rest(tmp_path, first, rest, is_header):
    text = f"{first}\n{rest}"
    if is_header is None:
        with pytest.raises(pca.PcaDenoiseError, match=r"row 1 .*--header or --no-header"):
            read(tmp_path, text)
    else:
        assert read(tmp_path, text).shape[0] == 41 - is_header
    if first[0].isdigit():
        assert [read(tmp_path, text, header=said).shape[0] for said in (True, False)] == [40, 41]


@pytest.mark.parametrize(
    ("text", "options", "samples"),
    [
        ("a;b\n850;1\n1.396;2\n900;3\n", {"decimal": ","}, [850, 1396, 900]),
        ("a;b\n850;1\n1.396;2\n900;3\n", {"decimal": "."}, [850, 1.396, 900]),
        ("a\tb\n1,250\t1\n3,500\t5\n2,750\t3\n", {"decimal": "."}, [1250, 3500, 2750]),
        ("3,5\n2,25\n7,75\n", {"decimal": ","}, [3.5, 2.25, 7.75]),
        ("3,5\n2,05\n7,75\n", {"separator": ","}, [3, 2, 7]),
        ("a:b\n3.5:1\n2.5:7\n4.5:2\n", {"separator": ":"}, [3.5, 2.5, 4.5]),
        ("a\tb\n3.5\t1\n2.5\t7\n4.5\t2\n", {"separator": "tab"}, [3.5, 2.5, 4.5]),
    ],
)
def test_options_settle_the_decimal_mark_and_the_separator(tmp_path, text, options, samples):
    assert read(tmp_path, text, **options).samples[:, 0].tolist() == samples


@pytest.mark.parametrize("options", [{"decimal": ";"}, {"separator": "ab"}, {"separator": '"'}, {"header": 0}])
def test_a_meaningless_option_is_refused(tmp_path, options):
    with pytest.raises(pca.OptionError, match=next(iter(options))):
        read(tmp_path, FLOATS, **options)


@pytest.mark.parametrize(
    ("head", "kept", "body"),
    [
        ("Patient: Ann\n\na,b,c\nmV,mV,mV\n", "a,b,c\nmV,mV,mV\n", FLOATS),
        ("\ufeff# Ann\n", "\ufeff", FLOATS),
        ("a,b,c\nfor Ann,,\n", "a,b,c\n", FLOATS),
        ("Patient,Ann\ntime,lead\ns,mV\n", "time,lead\ns,mV\n", "0,1.5\n1,0.5\n2,2.5\n"),
    ],
)
def test_stripping_drops_titles_and_the_footer_but_no_names_or_units(tmp_path, head, kept, body):
    (tmp_path / "a.csv").write_text(f"{head}{body}Exported by Ann\n", encoding="utf-8")
    stripped = strip_personal(pca.read(tmp_path / "a.csv"))
    pca.write(tmp_path / "b.csv", stripped)
    assert "Ann" not in repr(stripped.metadata)
    assert (tmp_path / "b.csv").read_text(encoding="utf-8") == kept + body


def spectra(count, bands):
    """Mixtures of three bands' worth of peaks, a row each."""
    random = np.random.default_rng(count)
    peaks = np.exp(-(((np.linspace(0, 1, bands) - [[0.2], [0.5], [0.7]]) / [[0.03], [0.1], [0.05]]) ** 2))
    clean = random.uniform(0.5, 2, (count, 3)) @ peaks
    return clean, clean + random.normal(0, 0.05, clean.shape)


@pytest.mark.parametrize("heading", ["{}", "{} nm", "X{}"])
def test_spectra_in_rows_keep_their_layout_and_what_describes_them(tmp_path, heading):
    frame = pd.DataFrame(spectra(12, 40)[1].round(4), columns=[heading.format(900 - 2.5 * n) for n in range(40)])
    frame.insert(0, "sample", list("abcdefghijkl"))
    frame.insert(1, "moisture", np.sin(np.arange(12)).round(2))
    data = read(tmp_path, frame.to_csv(index=False))
    assert (data.axes, data.shape, data.metadata["passed_through"]) == ("CT", (12, 40), ["sample", "moisture"])
    pca.write(tmp_path / "b.csv", data)
    assert pd.read_csv(tmp_path / "b.csv").equals(frame)


def test_numbered_columns_are_wavelengths_only_where_the_rows_are_smooth(tmp_path):
    recording = np.sin(ticks[:200, None] / random.uniform(5, 20, 16))
    for channels in (recording, recording[:, :1] + recording / 100):
        assert read(tmp_path, pd.DataFrame(channels).to_csv(index=False)).axes == "TC"
    assert read(tmp_path, pd.DataFrame(spectra(200, 60)[1]).to_csv(index=False)).axes == "CT"


def test_spectra_are_cleaned_along_and_across_with_or_without_a_header(command):
    clean, noisy = spectra(40, 300)
    pd.DataFrame(noisy, columns=np.arange(400, 1000, 2)).to_csv("named.csv", index=False)
    np.savetxt("bare.csv", noisy, delimiter=",")
    command("denoise", "named.csv")
    command("denoise", "bare.csv", "--channel-axis", 0)
    for result in (pd.read_csv("named.denoised.csv"), pd.read_csv("bare.denoised.csv", header=None)):
        assert np.std(result.to_numpy() - clean) < 0.05 / 3


@pytest.mark.parametrize(("axis", "axes"), [(0, "CT"), (1, "TC"), (None, "YX")])
def test_any_channel_axis_keeps_the_files_layout(tmp_path, axis, axes):
    text = lines(random.poisson(9, (30, 30)))
    data = read(tmp_path, text, channel_axis=axis)
    pca.write(tmp_path / "b.csv", data)
    assert (data.axes, data.shape, (tmp_path / "b.csv").read_text()) == (axes, (30, 30), text)
