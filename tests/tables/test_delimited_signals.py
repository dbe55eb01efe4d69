"""CSV signals as people save them give the clean file's samples, and come back as they were."""

import numpy as np
import pandas as pd
import pytest

import pcadenoise as pca

SAMPLES = [[1234.5, 0.25], [-3.25, 0.75], [2.75, -0.15], [12.5, 0.45], [-7.25, 0.35]]
CLEAN = "time,left,right\n0.0,1234.50,0.25\n0.1,-3.25,0.75\n0.2,2.75,-0.15\n0.3,12.50,0.45\n0.4,-7.25,0.35\n"
LINES = CLEAN.splitlines()
CELLS = [line.split(",") for line in LINES]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


def with_times(times):
    return joined([time, *row[1:]] for time, row in zip(["when", *times], CELLS, strict=True))


DIALECTS = {
    "clean": CLEAN,
    "semicolons": joined(CELLS, ";"),
    "tabs": joined(CELLS, "\t"),
    "bars": joined(CELLS, "|"),
    "spaces": joined(CELLS, " "),
    "padded": joined(CELLS, ", "),
    "decimal commas": joined(CELLS, ";").replace(".", ","),
    "quoted decimal commas": joined([f'"{cell}"'.replace(".", ",") for cell in row] for row in CELLS),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and no header": "\ufeff" + joined(CELLS[1:]),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "Run 7, second try\nRate,250\n\n" + CLEAN,
    "padded titles": "Run 7,,\nRate,250,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + joined(CELLS, ";"),
    "units": joined([CELLS[0], ["s", "mV", "m/s2"], *CELLS[1:]]),
    "blank rows": joined([*CELLS[:3], [""], ["", "", ""], *CELLS[3:], [""]]),
    "totals": CLEAN + "Total,1239.25,1.65\n\nSource: the lab\n",
    "no header": joined(CELLS[1:]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "time last": joined([*row[1:], row[0]] for row in CELLS),
    "unnamed clock in the middle": joined([row[1], row[0], row[2]] for row in CELLS[1:]),
    "ISO dates": with_times(f"2024-01-0{day}T10:00:00Z" for day in range(1, 6)),
    "dotted dates": with_times(f"0{day}.01.2024" for day in range(1, 6)),
    "nanoseconds": with_times(str(1700000000123456789 + step**2) for step in range(5)),
    "labels": with_times(["NA", '"a, ""b"""', '"two\nlines"', "=SUM(1)", "007"]).replace("when", "$x$"),
    "a label that needs quotes": with_times(['"a, b"', "c", "d", "e", "f"]),
    "numbered channels": joined([["time", "7", "3"], *CELLS[1:]]),
    "labels with spaces": with_times([" a", "b ", " c d ", "e", "f"]),
    "padded quotes": joined(([*row, '"a, b"'] for row in CELLS), ", "),
    "a category that sounds like a total": with_times(["good", "average", "poor", "good", "average"]),
    "codes": with_times(["007", "003", "120", "004", "001"]),
    "underscored codes": with_times(["1_2", "3_1", "1_1", "2_2", "1_4"]),
}


def saved(folder, text, name="signal.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def rewritten(folder, data, name="again.csv"):
    pca.write(folder / name, data)
    return (folder / name).read_bytes()


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_a_dialect_gives_the_clean_samples_and_comes_back_unchanged(tmp_path, text):
    data = pca.read(saved(tmp_path, text))
    assert data.samples.tolist() == SAMPLES
    assert rewritten(tmp_path, data) == text.encode()


@pytest.mark.parametrize("text", DIALECTS.values(), ids=DIALECTS)
def test_new_samples_are_written_exactly(tmp_path, text):
    data = pca.read(saved(tmp_path, text))
    changed = np.random.default_rng(0).normal(size=(5, 2)) * [1e-9, 1e9]
    rewritten(tmp_path, data.replace(samples=changed))
    again = pca.read(tmp_path / "again.csv")
    assert np.array_equal(again.samples, changed)
    assert again.metadata["passed_through"] == data.metadata["passed_through"]


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ('a,b\n"1,234.5",1\n(2.5),2\n3.5-,1\n\N{MINUS SIGN}4.5,2\n', [1234.5, -2.5, -3.5, -4.5]),
        ("a;b\n1.234,5;1\n1\xa0234,5;2\n-2,5;1\n", [1234.5, 1234.5, -2.5]),
        ('a,b\n"1,396",1\n850,2\n"2,068",1\n', [1396, 850, 2068]),
        ("a;b\n1,396;1\n-8,501;2\n2,068;1\n", [1.396, -8.501, 2.068]),
        ("a;b\n1.396;0,5\n850;2\n2.068;1\n", [1396, 850, 2068]),
        ("a,b\n12%,1\n7.5%,2\n9%,1\n", [12, 7.5, 9]),
        ("a,b\n$12.50,1\n-$7.25,2\n$9.00,1\n", [12.5, -7.25, 9]),
        ("level\n1,5\n-2,25\n3\n0,5\n", [1.5, -2.25, 3, 0.5]),
        ("1,5\n-2,05\n3,25\n", [1.5, -2.05, 3.25]),
        ("1\n2\n3\n", [1, 2, 3]),
        ('"a" "b"\n"x" 3 1\n"y" 1 2\n"z" 2 1\n', [3, 1, 2]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, text, samples):
    data = pca.read(saved(tmp_path, text))
    assert data.samples[:, 0].tolist() == samples
    rewritten(tmp_path, data)
    assert np.array_equal(pca.read(tmp_path / "again.csv").samples, data.samples)


@pytest.mark.parametrize("seed", range(40))
def test_whatever_pandas_saves_reads_back(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(random.choice([20, 700]), random.integers(2, 7))) * random.choice([1, 5000])
    values = values.round(random.choice([1, 2, 6, 20]))
    values[:, 1:][random.random(values[:, 1:].shape) < 0.1] = np.nan
    frame = pd.DataFrame(values).add_prefix("lead ")
    frame.insert(random.integers(values.shape[1]), "note", random.choice(["a b", "c;d", "e,f", "g|h"], len(frame)))
    text = frame.to_csv(sep=random.choice(list(",;|\t")), decimal=random.choice(list(".,")), index=False)
    data = pca.read(saved(tmp_path, random.choice(["", "Run 7\n\n", "# rate: 250\n"]) + text))
    assert np.array_equal(data.samples, values, equal_nan=True)


def test_seventeen_digits_survive(tmp_path):
    values = np.random.default_rng(1).normal(size=(5000, 2)) * 10.0 ** np.arange(-4, 6).repeat(500)[:, None]
    data = pca.read(saved(tmp_path, joined([f"{value:.17g}" for value in row] for row in values)))
    assert np.array_equal(data.samples, values)
    counts = "a,b\n12345678901234567,22345678901234569\n12345678901234561,22345678901234563\n"
    assert rewritten(tmp_path, pca.read(saved(tmp_path, counts))) == counts.encode()


def test_gaps_are_nan_and_go_back_as_they_were(tmp_path):
    text = "a,b,c\n,NA,1.5\n2.5,3.5,inf\n1.5,NA,2.5\n,4.5,0.5\n"
    data = pca.read(saved(tmp_path, text))
    assert np.isnan(data.samples).sum(axis=0).tolist() == [2, 2, 0]
    assert rewritten(tmp_path, data) == text.encode()


def test_what_passes_through_or_is_skipped_is_named(tmp_path):
    metadata = pca.read(saved(tmp_path, "Title\n" + DIALECTS["totals"])).metadata
    assert metadata["passed_through"] == ["time"]
    assert metadata["channel_names"] == ["left", "right"]
    assert metadata["notes"] == ["Rows taken as titles, units or totals: 1, 8, 10."]


def test_columns_are_chosen_by_name_or_number(tmp_path):
    path = saved(tmp_path, CLEAN)
    assert pca.read(path, exclude=["Left"]).metadata["channel_names"] == ["right"]
    assert pca.read(path, columns=["time,3"]).metadata["channel_names"] == ["time", "right"]
    assert rewritten(tmp_path, pca.read(path, exclude=["left"])) == CLEAN.encode()
    with pytest.raises(pca.PcaDenoiseError, match=r"'middle'.*time, left, right"):
        pca.read(path, exclude=["middle"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2.75", "2.7S"), r"row 4, column 'left': '2.7S' is not a number.*--exclude"),
        ("Title\n\n" + CLEAN.replace("0.2,2.75", "\n0.2,#DIV/0!"), r"row 7, column 'left'"),
        (CLEAN.replace("1234.50", "about 1234"), r"row 2, column 'left'"),
        ("level\n#REF!\n2\n1\n4\n", r"row 2, column 'level'"),
        ("1,5\n3,x\n2,4\n1,7\n", r"row 2, column 2"),
        ("a,b\n1,5,2,25\n3,5,1,75\n", r"row 2 has more cells.*decimal commas"),
        ("#DIV/0!,5\n3.5,1\n2.5,4\n1.5,7\n", r"row 1, column 1"),
        (CLEAN + CLEAN, r"row 7, column 'time'"),
        (DIALECTS["decimal commas"].replace("2,75", "2.75"), r"row 4, column 'left'.*decimal mark"),
        ("a;b\n850;1\n1.396;2\n900;1\n", r"row 3, column 'a': '1.396' could hold decimals or thousands"),
        (CLEAN.replace("0.2,2.75,", "0.2,"), r"row 4 has 2 cells"),
        (CLEAN.replace("2.75", "2,75"), r"row 4 has 4 cells"),
        (CLEAN.replace("0.2,", '"0.2,'), r"line 4 opens a quote"),
        ("time,left\n", "no rows of numbers"),
        ("", "empty"),
    ],
)
def test_a_doubtful_file_gets_a_message_that_says_where(tmp_path, text, message):
    with pytest.raises(pca.PcaDenoiseError, match=message):
        pca.read(saved(tmp_path, text))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named_and_is_kept(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.replace("left", "µV"), encoding=encoding)
    with pytest.raises(pca.PcaDenoiseError, match="--encoding"):
        pca.read(path)
    assert rewritten(tmp_path, pca.read(path, encoding=encoding)) == path.read_bytes()


def test_the_extension_picks_the_separator_when_it_changes(tmp_path):
    data = pca.read(saved(tmp_path, CLEAN))
    assert rewritten(tmp_path, data, "again.tsv") == DIALECTS["tabs"].encode()


def test_a_bare_signal_gets_a_plain_table_and_a_picture_is_refused(tmp_path):
    assert rewritten(tmp_path, np.array([0.5, np.nan, -2])) == b"channel 1\n0.5\nNaN\n-2.0\n"
    with pytest.raises(pca.PcaDenoiseError, match="cannot hold"):
        pca.write(tmp_path / "picture.csv", np.zeros((8, 8)))


def test_cropped_samples_are_never_paired_with_the_wrong_times(tmp_path):
    data = pca.read(saved(tmp_path, CLEAN))
    with pytest.raises(pca.PcaDenoiseError, match="shape"):
        rewritten(tmp_path, data.replace(samples=data.samples[1:]))


def long_recording(rows=6000):
    time = np.arange(rows) / 250
    clean = np.stack([np.sin(7 * time), np.cos(11 * time)], axis=1)
    noisy = clean + np.random.default_rng(2).normal(0, 0.2, clean.shape)
    lines = [
        f"{at:.3f};{left:.4f};{right:.4f};{'' if at % 5 else 'go'}"
        for at, (left, right) in zip(time, noisy, strict=True)
    ]
    lines.insert(4100, "")
    return clean, "\ufeffRun 7\r\nt;left;right;event\r\n" + "\r\n".join(lines).replace(".", ",") + "\r\n"


def test_a_file_comes_back_byte_for_byte_through_a_pcaz(tmp_path):
    text = long_recording()[1]
    blob = pca.compress(pca.read(saved(tmp_path, text)), max_error=0)
    assert rewritten(tmp_path, pca.decompress(blob)) == text.encode()


def test_times_add_little_to_a_pcaz(tmp_path):
    data = pca.read(saved(tmp_path, long_recording()[1]))
    assert len(pca.compress(data, psnr=30)) < len(pca.compress(data.samples, psnr=30)) + 1500


def test_denoising_changes_the_channels_alone(tmp_path):
    clean, text = long_recording()
    after = rewritten(tmp_path, pca.denoise(pca.read(saved(tmp_path, text)))).decode()
    assert [line.split(";")[::3] for line in after.split("\r\n")] == [
        line.split(";")[::3] for line in text.split("\r\n")
    ]
    assert np.std(pca.read(tmp_path / "again.csv").samples - clean) < 0.1
