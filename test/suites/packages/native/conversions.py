"""codemode's conversions, with the real pandas, numpy, matplotlib and Pillow under a native CPython."""

import io
import json
import os
import sys
import unittest
from pathlib import Path
from unittest.mock import MagicMock, patch

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

# Only the event loop needs Pyodide.
sys.modules.update(dict.fromkeys(["pyodide", "pyodide.ffi", "_pyodide"], MagicMock()))
sys.path.insert(0, str(Path(__file__).parents[4] / "src/guest/python"))

with patch("asyncio.get_running_loop"):
    from codemode import ValidationError, _arguments, _images, _notes, _pipe, _values, _variables

_arguments.max_nesting = 100
SALES = pd.DataFrame({"city": ["Oslo", "Rome", "Oslo"], "year": [2024, 2024, 2025], "sum": [1, 2, 4]})
DAYS = pd.to_datetime(["2026-03-01", None])


def sent(value):
    return _arguments.encode("tool", (), {"value": value})[1]["value"]


def reported(value):
    return _values.report(value, {"maxValueChars": 5000, "wantsData": True}, [])


def shown(action, *values):
    """The images that reach the gateway."""
    with patch.object(_pipe, "notify") as notify:
        action(*values)
    return [Image.open(io.BytesIO(call.args[2])) for call in notify.call_args_list]


class Case(unittest.TestCase):
    def setUp(self):
        _notes.take()
        self.addCleanup(plt.close, "all")

    def check(self, value, expected):
        """As an argument and as a script's value. JSON tells 1 from 1.0, and keeps the keys' order."""
        self.assertEqual(json.dumps(sent(value)), json.dumps(expected))
        self.assertEqual(json.dumps(reported([value])["data"]), json.dumps([expected]))


class Frames(Case):
    def test_row_numbers_are_left_out(self):
        self.check(SALES[["sum"]], [{"sum": 1}, {"sum": 2}, {"sum": 4}])
        self.check(SALES.head(0), [])
        self.assertEqual(_notes.take(), [])

    def test_other_unnamed_integers_are_left_out_with_a_note(self):
        self.check(SALES[SALES.year > 2024][["sum"]], [{"sum": 4}])
        self.assertIn("row numbers", _notes.take()[0])

    def test_labels_are_kept(self):
        self.check(SALES.groupby("year")[["sum"]].sum(), [{"year": 2024, "sum": 3}, {"year": 2025, "sum": 4}])
        self.check(SALES[["sum"]].agg(["max"]), [{"index": "max", "sum": 4}])
        self.check(SALES.set_index(["city", "year"]).head(1), [{"city": "Oslo", "year": 2024, "sum": 1}])
        self.check(SALES[["city"]].set_index("city", drop=False).head(1), [{"city": "Oslo"}])
        self.check(pd.DataFrame({"n": [1]}, index=DAYS[:1]), [{"index": "2026-03-01T00:00:00", "n": 1}])

    def test_levels_of_columns_are_joined(self):
        totals = SALES.groupby("city").agg({"sum": ["min", "max"]}).head(1)
        for frame in (totals, totals.reset_index()):
            self.check(frame, [{"city": "Oslo", "sum.min": 1, "sum.max": 4}])

    def test_a_pivot_has_its_gaps_as_null(self):
        pivot = SALES.pivot(index="city", columns="year", values="sum").tail(1)
        self.check(pivot, [{"city": "Rome", "2024": 2.0, "2025": None}])

    def test_columns_of_one_name_are_refused_as_an_argument_and_all_shown_in_a_value(self):
        frame = pd.DataFrame([[1, 2, 3]], columns=["a", "a", "a"])
        self.assertRaisesRegex(ValidationError, "two keys that both become 'a'", sent, frame)
        self.assertEqual(list(reported(frame)["data"][0].values()), [1, 2, 3])

    def test_every_kind_of_missing_value_is_null(self):
        columns = {kind: pd.Series([None], dtype=kind) for kind in ("float64", "float32", "Float32", "Int64")}
        columns |= {kind: pd.Series([None], dtype=kind) for kind in ("str", "boolean", "category", "M8[ns]")}
        self.check(pd.DataFrame(columns), [dict.fromkeys(columns)])
        self.check([pd.NaT, pd.NA, np.datetime64("NaT", "ns")], [None, None, None])

    def test_infinity_is_refused(self):
        self.assertRaisesRegex(ValidationError, r"value\[0\].a is inf", sent, pd.DataFrame({"a": [np.inf]}))

    def test_numbers_keep_their_digits(self):
        row = {"id": 2**63 - 1, "unsigned": 2**64 - 1, "huge": 10**30, "price": 0.1, "is_paid": True}
        self.check(pd.DataFrame([row]).astype({"price": "float32"}), [row])
        self.check(pd.Series([2**53 + 1, None], dtype="Int64"), [2**53 + 1, None])
        self.check(pd.Series([0.5, 0.0], dtype="Sparse[float]"), [0.5, 0.0])

    def test_times_keep_their_zone_and_nanoseconds(self):
        moment = "2026-07-01T12:00:00.123456789+02:00"
        self.check(pd.DataFrame({"at": [pd.Timestamp(moment)]}), [{"at": moment}])
        self.check(DAYS, ["2026-03-01T00:00:00", None])

    def test_a_series_with_labels_is_an_object(self):
        self.check(SALES["sum"], [1, 2, 4])
        self.check(SALES.city.value_counts(), {"Oslo": 2, "Rome": 1})
        self.check(SALES.iloc[0], {"city": "Oslo", "year": 2024, "sum": 1})
        self.check(pd.Series([1], index=DAYS[:1].to_period("M")), {"2026-03": 1})
        self.check(
            SALES.groupby(["city", "year"]).size().head(1), [{"city": "Oslo", "year": 2024, "value": 1}]
        )
        self.assertRaisesRegex(ValidationError, "two keys", sent, SALES.set_index("city")["sum"])

    def test_other_containers_and_cells(self):
        self.check(SALES.city.unique(), ["Oslo", "Rome"])
        self.check(SALES.set_index(["city", "year"]).index[:1], [["Oslo", 2024]])
        self.check(pd.cut(SALES["sum"], [0.5, 2.5]), ["(0.5, 2.5]", "(0.5, 2.5]", None])
        self.check(pd.DataFrame({"tags": [["a"], np.array([1])]}), [{"tags": ["a"]}, {"tags": [1]}])

    def test_a_table_is_not_rounded_or_cut_without_a_sign(self):
        frame = pd.DataFrame({"sum": [123456789.12, 1e-9], "text": ["x" * 200, None]})
        for value in (frame, frame["sum"], frame.iloc[0]):
            self.assertIn("123456789.12", reported(value)["text"])
        self.assertIn("x" * 200, reported(frame)["text"])
        self.assertIn("x...", reported(frame["text"])["text"])
        self.assertRegex(reported(pd.DataFrame({"n": range(1000)}))["text"], r"(?s)\.\..*999\n\[1,000 x 1\]$")


class Arrays(Case):
    def test_dates_are_text_in_every_unit(self):
        self.check(DAYS.to_numpy("M8[ns]"), ["2026-03-01T00:00:00.000000000", None])
        self.check(np.array([["2026-03-01"]], "M8[D]"), [["2026-03-01"]])

    def test_a_duration_is_never_a_bare_count(self):
        for value in (np.timedelta64(10**9, "ns"), pd.Series(pd.to_timedelta(["1s"]))):
            self.assertRaisesRegex(ValidationError, "(?i)is a timedelta", sent, value)
        self.assertIn("seconds=1", reported([np.timedelta64(10**9, "ns")])["text"])

    def test_numbers_keep_their_digits(self):
        self.check([np.float32(0.1), np.float16(0.5), np.longdouble(2), np.True_], [0.1, 0.5, 2.0, True])
        self.check({np.int64(1): np.array([[2**64 - 1]])}, {"1": [[2**64 - 1]]})
        self.assertRaisesRegex(ValidationError, "NaN", sent, np.array([np.nan]))

    def test_fields_keep_their_names_and_masked_values_stay_hidden(self):
        self.check(np.array([(1, "a")], [("id", "i4"), ("name", "U1")]), [{"id": 1, "name": "a"}])
        self.check(np.ma.array([1, 2], mask=[0, 1], dtype="f4"), [1.0, None])
        self.check(np.ma.array(["2026", "2027"], mask=[0, 1], dtype="M8[D]"), ["2026-01-01", None])
        self.check(np.ma.masked, None)


class Pictures(Case):
    def test_an_image_of_any_mode_keeps_its_colour(self):
        red = Image.new("RGB", (4, 2), "red")
        for mode in ("RGB", "RGBA", "RGBX", "P", "PA", "CMYK", "YCbCr", "HSV", "LAB"):
            with self.subTest(mode):
                [image] = shown(reported, red.convert(mode))
                np.testing.assert_allclose(image.convert("RGB").getpixel((0, 0)), (255, 0, 0), atol=12)

    def test_every_mode_is_shown(self):
        for mode in Image.MODES:
            with self.subTest(mode):
                self.assertEqual([image.size for image in shown(reported, Image.new(mode, (4, 2)))], [(4, 2)])

    def test_measurements_are_spread_from_black_to_white(self):
        for values in (np.float32([[0, 0.2, 1]]), np.int32([[-1000, 0, 4000]]), np.uint16([[0, 200, 1000]])):
            [image] = shown(reported, Image.fromarray(values))
            self.assertEqual(np.array(image).tolist(), [[0, 51, 255]])
            self.assertIn("black to white", _notes.take()[0])

    def test_a_photo_is_turned_upright(self):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112] = 6
        Image.new("RGB", (4, 2)).save(file, "JPEG", exif=exif)
        self.assertEqual(shown(reported, Image.open(file))[0].size, (2, 4))

    def test_a_large_image_is_made_to_fit(self):
        noise = Image.frombytes("RGB", (1200, 1200), os.urandom(3 * 1200**2))
        images = shown(_images.show, noise, Image.new("P", (9000, 10)))
        self.assertEqual([image.size for image in images], [(600, 600), (4500, 5)])
        self.assertEqual(len(_notes.take()), 2)

    def test_whatever_a_plot_gives_shows_its_figure_once(self):
        figure, axes = plt.subplots(1, 2, figsize=(2, 1))
        part = plt.figure(figsize=(2, 1)).subfigures(1, 2)[0]
        lines = axes[0].plot([[1, 2], [3, 4]])
        for value in (figure, axes, (figure, axes), lines, axes[1].set_title("a"), part.subplots()):
            self.assertEqual([image.format for image in shown(reported, value)], ["PNG"])
        self.assertEqual(len(shown(_images.show, axes)), 1)

    def test_show_gives_each_open_figure_and_closes_it(self):
        SALES.plot(figsize=(2, 1))
        SALES.hist(figsize=(2, 1))
        self.assertEqual(len(shown(_images.show_figures)), 2)
        self.assertEqual(plt.get_fignums(), [])


class Variables(unittest.TestCase):
    def test_arrays_that_share_memory_are_named(self):
        grid = np.arange(6).reshape(2, 3)
        variables = {"grid": grid, "rows": {"last": grid[1]}, "same": grid, "copy": grid.copy()}
        variables |= {"halves": np.split(np.arange(4), 2), "sales": SALES, "years": SALES["year"]}
        _variables.surroundings.note_start()
        saved, _ = _variables.save_variables(variables, 10**6)
        self.assertEqual(json.loads(saved.partition(b"\n")[0])["copied"], ["grid", "rows"])


unittest.main(testRunner=unittest.TextTestRunner(sys.stdout), exit=False)
