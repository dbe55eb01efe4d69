"""The mathematics of a table's PCA, and what becomes of columns that are not plain data."""

import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

import pcadenoise as pca


def numeric(frame):
    return frame.drop(columns="name").to_numpy(copy=True)


@pytest.mark.parametrize("standardise", [True, False])
@pytest.mark.parametrize("shape", [(40, 6), (7, 7), (5, 300)])
def test_the_identities_of_pca(shape, standardise):
    random = np.random.default_rng(shape)
    values = random.normal(size=shape) * random.uniform(0.5, 9, shape[1]) + 1e3
    result = pca.analyse_table(values, standardise=standardise)
    count = min(shape[0] - 1, shape[1])
    matrix = np.corrcoef(values.T) if standardise else np.cov(values.T)

    assert result.eigenvalues == pytest.approx(np.linalg.eigvalsh(matrix)[::-1][:count])
    assert np.allclose(np.cov(result.scores.T), np.diag(result.eigenvalues))
    assert np.allclose(result.loadings, np.corrcoef(values.T, result.scores.T)[: shape[1], shape[1] :])
    assert (result.components.max(axis=1) >= -result.components.min(axis=1)).all()
    for shares in (result.row_cos2, result.column_cos2, result.row_contributions.T, result.column_contributions.T):
        assert np.allclose(shares.sum(axis=1), 1)
    for k in range(1, count + 1):
        error = (result.reconstruct(k) - values) / result.scale
        assert (error**2).sum() / (shape[0] - 1) == pytest.approx(result.eigenvalues[k:].sum(), abs=1e-9)


def test_units_and_offsets_do_not_matter_once_standardised(frame):
    values = numeric(frame)
    moved = pca.analyse_table(values * [1e-200, 1e200, 1, 1] + [0, 0, 0, 1e8])
    assert np.allclose(moved.scores, pca.analyse_table(values).scores, atol=1e-6)


def test_correlations_use_the_rows_that_have_both_values(frame):
    values = numeric(frame)
    values[[1, 2, 9], [0, 1, 1]] = np.nan
    result = pca.analyse_table(values)
    for first, second in zip(*np.triu_indices(4, 1), strict=True):
        both = values[:, [first, second]]
        expected = stats.pearsonr(*both[~np.isnan(both).any(axis=1)].T)
        assert result.correlations[first, second] == pytest.approx(expected.statistic)
        assert result.p_values[second, first] == pytest.approx(expected.pvalue)


def test_what_is_filled_in_or_left_out_is_said(frame):
    frame.loc[3, "mass"] = np.inf
    before = frame.copy()
    result = pca.analyse_table(frame.assign(flat=0.1), exclude=["speed"])
    assert result.excluded == ["speed"]
    assert result.notes[1:3] == ["Excluded: speed.", "Constant or empty, and left out: flat."]
    assert "1 missing or infinite cell by" in result.notes[3] and result.notes[3].endswith("in: mass.")
    assert pca.analyse_table(frame, columns=["mass", "width"]).excluded == ["length", "speed"]
    assert frame.equals(before)


@pytest.mark.parametrize("shape", [(120, 10), (15, 400), (30_000, 5)])
def test_gaps_leave_the_components_nearly_as_they_were(shape):
    random = np.random.default_rng(0)
    whole = random.normal(size=(shape[0], 2)) * [2, 1] @ random.normal(size=(2, shape[1])) + random.normal(
        0, 0.5, shape
    )
    holed = np.where(random.random(shape) < 0.2, np.nan, whole)
    by_means = np.where(np.isnan(holed), np.nanmean(holed, axis=0), holed)
    true, ours, plain = (pca.analyse_table(values) for values in (whole, holed, by_means))
    assert abs(ours.explained[0] - true.explained[0]) < min(0.04, abs(plain.explained[0] - true.explained[0]) / 2)
    rebuilt = ours.reconstruct(len(ours.eigenvalues))
    assert np.allclose(rebuilt[~np.isnan(holed)], whole[~np.isnan(holed)])
    assert np.std(rebuilt - whole) < np.std(by_means - whole) / 2
    assert np.allclose(ours.transform(holed), ours.scores)


def test_gaps_in_unrelated_columns_invent_no_component():
    random = np.random.default_rng(0)
    values = np.where(random.random((80, 8)) < 0.3, np.nan, random.normal(size=(80, 8)))
    values[5] = np.nan
    assert "by column means" in pca.analyse_table(values).notes[0]


def test_supplementary_columns_are_placed_without_shaping_the_components(frame):
    kinds = np.array(["a", "b", "b", ""] * 5)
    extended = frame.assign(kind=kinds, rank=frame["mass"].rank(), batch=[7, 9] * 10)
    extended.loc[2, "rank"] = np.nan
    result = pca.analyse_table(extended, supplementary=["rank,kind", "batch"], labels=["batch"])
    assert np.array_equal(result.scores, pca.analyse_table(frame).scores)
    assert np.allclose(result.supplementary_loadings, [result.to_frame().corrwith(extended["rank"])])
    assert result.categories == [("kind", "a"), ("kind", "b"), ("batch", "7"), ("batch", "9")]
    assert np.allclose(result.to_frame("category_centres").loc["kind", "b"], result.scores[kinds == "b"].mean(axis=0))
    # A v-test is the correlation with the category's flag, times the root of n − 1.
    assert np.allclose(result.category_v_tests[0], 19**0.5 * np.corrcoef(kinds == "a", result.scores.T)[0, 1:])


def test_new_rows_are_matched_by_name_or_by_place(tmp_path, frame):
    result = pca.analyse_table(frame.assign(flat=1.5))
    frame.iloc[4:5, ::-1].to_csv(tmp_path / "new.csv", sep=";", decimal=",", index=False)
    forms = [frame.iloc[4:5, ::-1], frame.iloc[4], numeric(frame)[4], [[*numeric(frame)[4], 0]], tmp_path / "new.csv"]
    for rows in forms:
        assert np.allclose(result.transform(rows), result.scores[4:5])
    assert np.allclose(result.transform(frame.iloc[:1].assign(mass=None, length=np.nan, width=None, speed=np.nan)), 0)
    with pytest.raises(pca.PcaDenoiseError, match="lack these columns: width"):
        result.transform(frame.drop(columns="width"))
    with pytest.raises(pca.PcaDenoiseError, match="3 columns, but 4"):
        result.transform(np.ones((2, 3)))


def test_results_come_labelled_by_a_frames_own_index(frame):
    frame.index = pd.date_range("2024-01-01", periods=20, name="day")
    result = pca.analyse_table(frame)
    assert result.to_frame().index.equals(frame.index)
    assert result.to_frame("loadings").loc["width", "PC2"] == result.loadings[2, 1]
    assert np.allclose(result.to_frame("correlations"), frame.corr(numeric_only=True))
    assert result.to_frame("category_centres").shape == (0, 4)
    assert len(repr(result)) < 80
    with pytest.raises(pca.OptionError, match="choose from scores"):
        result.to_frame("weights")


def test_repeated_columns_give_finite_results(frame):
    result = pca.analyse_table(frame.assign(again=frame["mass"]))
    assert result.eigenvalues[-1] == pytest.approx(0, abs=1e-12)
    assert all(np.isfinite(array).all() for array in (result.loadings, result.row_contributions, result.p_values))


def test_text_identifiers_and_an_index_name_the_rows(frame):
    frame.insert(0, "number", range(1, 21))
    result = pca.analyse_table(frame.assign(kind=["a", "b"] * 10, patient_id=np.arange(20) ** 2))
    assert result.columns == ["mass", "length", "width", "speed"]
    assert (result.row_name(3), result.groups[:2]) == ("item 3", ["a", "b"])
    assert pca.analyse_table(frame.set_index("name"), exclude=["number"]).row_name(3) == "item 3"
    assert pca.analyse_table(frame, columns=["number", "mass"]).columns == ["number", "mass"]
    assert "speed" not in pca.analyse_table(frame, labels=["speed"]).columns


def test_a_bad_cell_in_a_frame_is_named(frame):
    frame = frame.astype({"speed": object})
    frame.loc[4, "speed"] = "fast"
    with pytest.raises(pca.PcaDenoiseError, match="row 4, column 'speed'"):
        pca.analyse_table(frame)


@pytest.mark.parametrize(
    "table", [np.ones((9, 3)), np.eye(2), np.arange(5), [["a", "b"]], np.eye(4) * 1j, np.ones((0, 3)), pd.DataFrame()]
)
def test_what_is_no_table_of_numbers_is_refused(table):
    with pytest.raises(pca.PcaDenoiseError):
        pca.analyse_table(table)


@pytest.mark.parametrize("k", [0, 0.5, 5])
def test_k_counts_components(frame, k):
    with pytest.raises(pca.PcaDenoiseError, match="k must be"):
        pca.analyse_table(frame).reconstruct(k)


@pytest.mark.parametrize(
    "names",
    [["2019", "2020", "2021", "2022"], ["400.5", "410.5", "420.5", "430.5"], ["1", "5", "20", "100"], list("aabb")],
)
def test_a_file_gives_its_frames_result_whatever_its_headings(tmp_path, frame, names):
    frame.to_csv(tmp_path / "table.csv", index=False, header=[*names[:2], "name", *names[2:]])
    result = pca.analyse_table(tmp_path / "table.csv")
    assert result.columns == names
    assert np.allclose(result.scores, pca.analyse_table(frame).scores)


def test_an_unlabelled_row_of_totals_is_not_taken_for_data(tmp_path, frame):
    values = numeric(frame)
    np.savetxt(tmp_path / "table.csv", [*values, values.sum(axis=0)], delimiter=",", header="a,b,c,d")
    with pytest.raises(pca.PcaDenoiseError, match=r"row 22.*sum"):
        pca.analyse_table(tmp_path / "table.csv")


def test_a_workbook_is_read_from_its_first_sheet_of_numbers(tmp_path, frame):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "see the next sheet"])
    sheet = book.create_sheet("Data")
    for row in [[], ["Survey"], list(frame.columns), *frame.to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(tmp_path / "table.xlsx")
    result = pca.analyse_table(tmp_path / "table.xlsx")
    assert np.allclose(result.scores, pca.analyse_table(frame).scores)
    assert "'Data'" in result.notes[0]
    with pytest.raises(pca.PcaDenoiseError, match="Sheet, Data"):
        pca.analyse_table(tmp_path / "table.xlsx", sheet="Results")


def test_a_workbooks_typed_numbers_follow_the_decimal_mark_and_its_true_ones_stay(tmp_path):
    pd.DataFrame({"typed": ["1.396", "850", "2.068"], "true": [1.125, 7.5, 3]}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    result = pca.analyse_table(tmp_path / "a.xlsx", decimal=",")
    assert result.table.values.tolist() == [[1396, 1.125], [850, 7.5], [2068, 3]]


def test_a_workbook_without_its_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(pca.PcaDenoiseError, match=r"pcadenoise\[xlsx\]"):
        pca.analyse_table(tmp_path / "table.xlsx")


@pytest.mark.parametrize(("name", "is_data"), [("dose", True), ("x", True), ("No.", False), ("year", False)])
def test_a_first_column_that_counts_is_data_unless_its_name_says_otherwise(name, is_data):
    frame = pd.DataFrame({name: range(1, 7), "a": [3, 1, 4, 1, 5, 9], "b": [2, 7, 1, 8, 2, 8]})
    assert (name in pca.analyse_table(frame).columns) == is_data
