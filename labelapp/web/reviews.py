"""A review from a page, which asks first if the image's label has changed since it was shown."""

from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.labeling.models import Label, Outcome, Purpose
from labelapp.core.labeling.reviewing import review
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.pools.models import Image
from labelapp.core.projects.classes import class_ids, classes_with_ids
from labelapp.web.conflicts import Edit, edits_to_save
from labelapp.web.requests import SignedInRequest


def shown_label(image: Image) -> dict[str, str]:
    """For `{% seen %}`."""
    return {_name(image): "".join(_label_and_reviewer(image))}


@repeatable
def save_review(
    request: SignedInRequest, image: Image, outcome: Outcome, label: str, *, back: str
) -> bool:
    """False if the sender chose to keep the label as it is."""
    lock_project(image.project_id)
    mine = str(outcome.label).capitalize()
    if outcome == Outcome.CLASS:
        [mine] = classes_with_ids(class_ids(image.project_id, [label])).values()
    now, reviewer = _label_and_reviewer(image)
    if mine == now:
        mine += reviewer  # They agree, so there is nothing to choose.
    edit = Edit(_name(image), "Label", now + reviewer, mine, image.thumbnail_url)
    if not edits_to_save(request, [edit], back=back):
        return False
    review(request.user, image, outcome, label)
    return True


def _name(image: Image) -> str:
    return f"label-{image.pk}"


def _label_and_reviewer(image: Image) -> tuple[str, str]:
    label = Label.objects.filter(image=image).select_related("category").first()
    if label is None or label.state == Label.State.WITHDRAWN:
        return "Not labelled", ""
    reviews = standing_verdicts().filter(image=image, purpose=Purpose.REVIEW)
    reviewer = reviews.values_list("user__username", flat=True).first()
    text = label.category.name if label.category else label.get_state_display().capitalize()
    return text, f", reviewed by {reviewer}" if reviewer else ""
