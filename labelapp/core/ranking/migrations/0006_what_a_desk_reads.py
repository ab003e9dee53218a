from django.db import migrations, models

LEARNING = ("auto", "actgraph", "dsa", "act", "prima")


def fill_in(apps, schema_editor):
    Ranker, Queue = apps.get_model("ranking", "Ranker"), apps.get_model("ranking", "Queue")
    for queue in Queue.objects.exclude(ranker=None).select_related("ranker"):
        ranker = queue.ranker
        if queue.method == "auto":
            ranker.retrain_after = max(5, ranker.pool_labels // 4)
        else:
            ranker.retrain_after = 2**31 - 1 if queue.method in LEARNING else None
            stands_in = ranker.report.get("summary", "").startswith("DeepGini")
            ranker.report["ranked_by"] = "deepgini" if stands_in else queue.method
        Ranker.objects.filter(pk=ranker.pk).update(
            retrain_after=ranker.retrain_after, report=ranker.report
        )
    # The next claim fills each head again from its ranker's files, with reasons.
    apps.get_model("ranking", "Candidate").objects.all().delete()
    Queue.objects.update(head_end=0, head_is_whole=False)
    # PostgreSQL alters no table that has deferred checks waiting.
    schema_editor.connection.check_constraints(["ranking_ranker"])


class Migration(migrations.Migration):
    dependencies = [("ranking", "0005_queue_kind")]

    operations = [
        migrations.AddField("candidate", "reason", models.TextField(blank=True)),
        migrations.AddField("ranker", "retrain_after", models.PositiveIntegerField(null=True)),
        migrations.RunPython(fill_in),
        migrations.RemoveField("ranker", "pool_labels"),
    ]
