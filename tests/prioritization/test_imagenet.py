from prioritization.imagenet import imagenet_synsets


def test_the_classes_are_in_the_order_of_a_models_outputs():
    synsets = imagenet_synsets()
    assert len(synsets) == 1000
    assert synsets[0] == ("n01440764", "tench, Tinca tinca")
    assert synsets[999].id == "n15075141"
