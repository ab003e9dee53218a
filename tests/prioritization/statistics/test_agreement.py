import pytest

from prioritization.statistics.agreement import krippendorff_alpha


def test_it_matches_krippendorffs_worked_example():
    """Four observers, twelve units and gaps, in "Computing Krippendorff's Alpha-Reliability"."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[value for value in unit if value != "."] for unit in zip(*observers, strict=True)]
    assert krippendorff_alpha(units) == pytest.approx(0.743, abs=0.0005)


def test_full_agreement_is_one_and_steady_disagreement_is_negative():
    assert krippendorff_alpha(["aa", "bbb"]) == 1
    assert krippendorff_alpha(["ab", "ab"]) == pytest.approx(-0.5)


@pytest.mark.parametrize("answers", [[], ["a", "b"], ["aa", "aa", "b"]])
def test_there_is_no_figure_without_two_different_paired_answers(answers):
    assert krippendorff_alpha(answers) is None
