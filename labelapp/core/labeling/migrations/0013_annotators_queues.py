"""A stored queue is an annotator's own if its creator is no lead, and no lead has set its rules."""

from django.db import migrations
from django.db.models import Exists, OuterRef

LEAD = 2


def mark_annotators_queues(apps, schema_editor):
    settings = apps.get_model("labeling", "QueueSettings").objects
    leads = apps.get_model("projects", "Membership").objects.filter(
        project=OuterRef("project"), user=OuterRef("created_by"), role__gte=LEAD
    )
    queues = apps.get_model("ranking", "Queue").objects.filter(
        ~Exists(leads), created_by__is_superuser=False, kind="ranked"
    )
    for queue_id in list(queues.values_list("pk", flat=True)):
        settings.get_or_create(queue_id=queue_id)
        settings.filter(
            pk=queue_id,
            state="open",
            assignees=None,
            budget=None,
            second_share=0,
            second_for_bugs=False,
            has_switched=False,
        ).update(is_governed=True)


class Migration(migrations.Migration):
    dependencies = [("labeling", "0012_deleted_and_governed_queues")]

    operations = [migrations.RunPython(mark_annotators_queues, migrations.RunPython.noop)]
