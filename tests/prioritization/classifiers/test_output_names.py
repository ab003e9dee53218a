import numpy as np

from prioritization.classifiers.output_names import names_from_folders

PREDICTED = np.arange(120) % 4


def proposed(folder_of, predicted=PREDICTED, count=4):
    files = [f"{folder_of(n)}{n}.jpg" for n in range(len(predicted))]
    found = names_from_folders(files, files, predicted, count)
    return found and (found.names, found.agreement)


def test_the_predictions_overrule_the_sorted_order_at_any_depth():
    assert proposed(lambda n: f"set/{'dbca'[n % 4]}/day-{n % 3}/") == (list("dbca"), 1)


def test_too_few_images_leave_the_sorted_order_and_show_that_it_does_not_fit():
    assert proposed(lambda n: f"{'ba'[n]}/", np.arange(2), 2) == (["a", "b"], 0)


def test_an_output_without_a_folder_stays_unnamed():
    assert proposed(lambda n: f"{'abc'[n % 3]}/", np.arange(120) % 3 + 1)[0] == ["", "a", "b", "c"]


def test_folders_that_are_no_classes_name_nothing():
    assert proposed(lambda n: f"camera-{n % 3}/") is None
    assert proposed(lambda n: "") is None
