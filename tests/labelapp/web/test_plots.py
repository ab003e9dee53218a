import pytest

from labelapp.web.plots import Axis, Series, line_plot


def test_points_and_ticks_share_one_scale():
    plot = line_plot([Series("a", "auto", [0, 50, 200], [0, 30, 40])], Axis("x"), Axis("y"))
    assert plot.lines[0].points == "0,100 25,25 100,0"
    assert (25, "50") in plot.x_ticks
    assert (25, "30") in plot.y_ticks


@pytest.mark.parametrize("end", [1, 2, 7, 61, 2_000_000])
def test_ticks_of_a_count_are_whole_few_and_distinct(end):
    plot = line_plot([Series("a", "auto", [0, end], [0, 0])], Axis("x"), Axis("y"))
    ticks = [int(text.replace(",", "")) for _, text in plot.x_ticks]
    assert 2 <= len(set(ticks)) == len(ticks) <= 7


def test_readings_end_at_the_last_point_and_give_only_values_that_a_series_has():
    x = list(range(101))
    series = [Series("long", "auto", x, [2 * n for n in x]), Series("short", "act", x[:9], x[:9])]
    readings = line_plot(series, Axis("x"), Axis("y")).readings
    assert readings[0].values == [("long", "8"), ("short", "4")]
    assert (readings[-1].x, readings[-1].values) == (100, [("long", "200")])
    assert sum(each.width for each in readings) == pytest.approx(100)
