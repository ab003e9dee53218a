"""Earlier releases noted in the audit log that a project was exported, but not which labels."""

from bisect import bisect_left

from django.db import migrations
from django.db.models import Min

EXPORTS = ("Exported", "Exported a robustness check")


def assume_that_each_export_held_every_label(apps, schema_editor):
    events = apps.get_model("activity", "Event").objects.order_by("at")
    answers = apps.get_model("labeling", "Answer").objects.exclude(outcome__in=("skip", "undo"))
    exported = apps.get_model("pools", "ExportedLabel")
    log_began = events.values_list("at", flat=True).first()
    for project in apps.get_model("projects", "Project").objects.values_list("pk", flat=True):
        logged = events.filter(project_id=project, action__in=EXPORTS)
        times, rows = list(logged.values_list("at", flat=True)), []
        first_answers = answers.filter(image__project=project).values_list("image")
        for image, given in first_answers.annotate(Min("created_at")):
            if log_began is None or given < log_began:  # It may have left at once, unlogged.
                rows.append(exported(project_id=project, image_id=image, at=given))
            elif (later := bisect_left(times, given)) < len(times):
                rows.append(exported(project_id=project, image_id=image, at=times[later]))
        exported.objects.bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):
    dependencies = [
        ("activity", "0001_initial"),
        ("labeling", "0006_tally_since_retrain"),
        ("pools", "0004_sides_and_exports"),
    ]
    operations = [
        migrations.RunPython(assume_that_each_export_held_every_label, migrations.RunPython.noop)
    ]
