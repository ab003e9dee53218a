from typing import Any

from django import forms

from labelapp.core.labeling.models import Label
from labelapp.core.pools.selectors import pools_with_images
from labelapp.core.projects.models import Project
from labelapp.features.robustness import sending, services
from labelapp.features.robustness.choosing import DEFAULT_IMAGES, MAX_IMAGES, Choice
from labelapp.features.robustness.models import RobustnessCheck
from labelapp.web.forms import ByName, Form


class CheckForm(Form):
    advanced = ("per_class", "classes", "seed", "file_names", "seconds")

    count = forms.IntegerField(
        min_value=1, max_value=MAX_IMAGES, initial=DEFAULT_IMAGES, label="Labelled images to draw"
    )
    per_class = forms.BooleanField(required=False, label="Draw that many from each class")
    classes = forms.MultipleChoiceField(required=False, help_text="All, if you choose none.")
    seed = forms.IntegerField(
        initial=0, help_text="The same seed draws the same images from the same labels."
    )
    file_names = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3}),
        label="Particular images",
        help_text="File names, one a line, in place of a sample.",
    )
    mode = forms.ChoiceField(
        choices=RobustnessCheck.Mode.choices,
        initial=RobustnessCheck.Mode.FIXED,
        widget=forms.RadioSelect,
        label="What to try",
    )
    epsilons = forms.CharField(
        required=False,
        max_length=200,
        initial="0.5, 1, 2, 4",
        label="Values of ε, in pixel levels",
        help_text="The most that each pixel may change, out of 255, after the model's resize and "
        "crop. For 2/255, give 2. Below 1, no counterexample can be stored as an image.",
    )
    seconds = forms.FloatField(
        min_value=1,
        max_value=services.MAX_SECONDS,
        initial=services.DEFAULT_SECONDS,
        label="Seconds for each image",
        help_text="Shared among its values of ε. What is not decided in time stays undecided.",
    )

    def __init__(self, project: Project, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pools = pools_with_images(project)
        # The newest pool is often one of counterexamples.
        checked = RobustnessCheck.objects.filter(project=project).values_list("pool", flat=True)
        pool = ByName(self.pools, empty_label=None, initial=checked.last())
        self.fields = {"pool": pool, **self.fields}
        classes: Any = self.fields["classes"]
        # Only labelled images are drawn, and a project may have thousands of other classes.
        labelled = Label.objects.filter(category__project=project).values("category")
        classes.choices = list(
            project.categories.filter(pk__in=labelled).values_list("name", "name")
        )

    def clean_epsilons(self) -> list[float]:
        if self.cleaned_data.get("mode") != RobustnessCheck.Mode.FIXED:
            return []
        return [_number(word) for word in self.cleaned_data["epsilons"].replace(",", " ").split()]

    def choice(self) -> Choice:
        values = self.cleaned_data
        names = [line for line in values["file_names"].splitlines() if line.strip()]
        sample = {key: values[key] for key in ("count", "seed", "classes", "per_class")}
        return Choice(**sample, file_names=names)


def _number(word: str) -> float:
    above, _, below = word.partition("/")
    if below == "255":
        raise forms.ValidationError(f"ε is in pixel levels: for {word}, give {above}.")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        raise forms.ValidationError(f"{word!r} is not a number such as 2, 0.5 or 1/4.") from None


class SendForm(Form):
    def __init__(self, check: RobustnessCheck, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        pools = sending.destinations(check)
        self.fields["pool"] = ByName(pools, required=False, empty_label="A new pool")
