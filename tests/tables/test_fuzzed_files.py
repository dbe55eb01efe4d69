"""A damaged CSV file is refused in one line, or is read and written back as the same samples.

PCADENOISE_FUZZ=100000 runs that many files in place of two hundred.
"""

import os
import random

import numpy as np

import pcadenoise as pca
from pcadenoise.io import strip_personal

SEEDS = [
    "Run 7\n\ntime,left,right\ns,mV,mV\n0.0,1234.50,0.25\n0.1,-3.25,NA\n0.2,2.75,-0.15\n0.3,12.50,0.45\nTotal,1,2\n",
    '\ufeff"";"a";"b"\r\n"x";1.234,5;7\r\n"y";(2,5);8 %\r\n"z";-3,75;9\r\n"w";4e3;1\r\n',
    "id\t400\t410\t420\t430\t440\t450\t460\t470\n" + "7\t1\t5\t2\t8\t3\t9\t4\t6\n9\t2\t4\t7\t1\t8\t2\t5\t3\n" * 2,
    "1 2 3\n4.5 0 6\n7 8 1\n0 1 12345678901234567\n",
]
PIECES = [*',;\t| "\n\r.-+#%$0159eE\0\x1f٣²', "NA", "inf", "1e999", "9" * 400, "\n\n", "Total", "1,000", "0x1"]


def damaged(chance):
    text = chance.choice(SEEDS)
    for _ in range(chance.randint(1, 5)):
        start = chance.randrange(len(text) + 1)
        stop = start + chance.choice([0, 0, 1, 1, 3, 30])
        text = text[:start] + chance.choice(["", chance.choice(PIECES), 2 * text[start:stop]]) + text[stop:]
    return text


def test_a_damaged_file_is_refused_or_read_whole(tmp_path):
    chance, path, read = random.Random(0), tmp_path / "a.csv", 0
    count = int(os.environ.get("PCADENOISE_FUZZ", 200))
    for _ in range(count):
        path.write_bytes((text := damaged(chance)).encode())
        try:
            data = pca.read(path)
            pca.write(tmp_path / "b.csv", strip_personal(data), force=True)
            pca.write(tmp_path / "b.csv", data, force=True)
            read += 1
            analysis = pca.analyse_table(path)
        except pca.PcaDenoiseError as error:
            # Reading turns any exception into this one, so a slip of the parser's shows only as its cause.
            assert "\n" not in str(error) and isinstance(error.__cause__, pca.PcaDenoiseError | None), repr(text)
        else:
            assert np.isfinite(analysis.scores).all(), repr(text)
            assert np.array_equal(pca.read(tmp_path / "b.csv").samples, data.samples, equal_nan=True), repr(text)
    assert count / 10 < read < count
