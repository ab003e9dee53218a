"""More of a model's file is now read. Only an inference worker can open one, so start a job."""

from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone

TASK = "specs.reread_model"


def start_jobs(apps: Apps, _: object) -> None:
    Job, Step = apps.get_model("jobs", "Job"), apps.get_model("jobs", "Step")
    loaded = apps.get_model("classifiers", "ModelVersion").objects.exclude(revisions=None)
    for project in loaded.values_list("project", flat=True).distinct():
        models = list(loaded.filter(project=project).order_by("-id"))
        job = Job.objects.create(
            project_id=project,
            title="Read what the stored models say of themselves",
            first_task=TASK,
            total=len(models),
        )
        Step.objects.bulk_create(
            Step(
                job=job,
                task=TASK,
                lane="inference",
                arguments={"model": model.pk},
                weight=1,
                if_it_fails=f"Model {model.pk}, {model.name}, was not read again.",
                available_at=timezone.now(),
            )
            for model in models
        )


class Migration(migrations.Migration):
    dependencies = [("classifiers", "0005_preprocessing_check"), ("jobs", "0009_remove_first_step")]

    operations = [migrations.RunPython(start_jobs, migrations.RunPython.noop)]
