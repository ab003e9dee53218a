"""Jobs named their functions by module path. From now on they name Celery tasks."""

from django.db import migrations

TASKS = (
    "importing.import_segment",
    "importing.import_label_file",
    "importing.import_offer",
    "importing.discard_segment",
    "importing.discard_entries",
    "importing.discard_label_file",
    "specs.check_model",
    "specs.check_revision",
    "specs.discard_model",
    "preprocessing.run_check",
    "scoring.plan_scoring",
    "scoring.plan_new_peers",
    "scoring.score_chunk",
    "scoring.plan_embedding",
    "scoring.embed_chunk",
    "scoring.rerank",
    "compression.derive",
    "compression.measure_agreement",
    "dashboards.refresh",
    "dashboards.plan_replay",
    "dashboards.replay_method",
    "explore.compute_graph",
    "explore.survey_queue",
    "robustness.predict_images",
    "robustness.verify_image",
    "stress.plan_pool",
    "stress.make_chunk",
    "stress.finish_pool",
    "suites.plan_run",
    "suites.predict_chunk",
    "suites.count_changes",
)
# Modules moved between versions, but each function kept its name, which no other has.
TASK_OF_FUNCTION = {task.rpartition(".")[2]: task for task in TASKS}


def task_of(path):
    return TASK_OF_FUNCTION.get(path.rpartition(".")[2], path)


def name_tasks(apps, schema_editor):
    Job, Step = apps.get_model("jobs", "Job"), apps.get_model("jobs", "Step")
    for path in set(Step.objects.values_list("task", flat=True)):
        Step.objects.filter(task=path).update(task=task_of(path))
    for job in Job.objects.iterator(100):
        job.cleanup = task_of(job.cleanup)
        job.first_task = task_of(job.first_step.get("handler", ""))
        job.first_arguments = job.first_step.get("arguments", {})
        for step in job.unfinished_steps:
            step["task"] = task_of(step.pop("handler"))
            del step["lane"]
        job.save(update_fields=["cleanup", "first_task", "first_arguments", "unfinished_steps"])
    # One function served every job that was cleaning up. Now the step is the job's own cleanup.
    for step in Step.objects.filter(task__endswith=".control.clean_up").select_related("job"):
        step.task = step.job.cleanup
        step.save(update_fields=["task"])


class Migration(migrations.Migration):
    dependencies = [("jobs", "0007_task_columns")]

    operations = [migrations.RunPython(name_tasks)]
