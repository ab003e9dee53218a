from django.db import migrations, models


def mark_comparisons(apps, schema_editor):
    queues = apps.get_model("ranking", "Queue").objects
    queues.filter(baseline__isnull=False).update(kind="comparison")
    # PostgreSQL alters no table that has deferred checks waiting.
    schema_editor.connection.check_constraints(["ranking_queue"])


class Migration(migrations.Migration):
    dependencies = [("ranking", "0004_encoder_by_default")]

    operations = [
        migrations.AddField(
            model_name="queue",
            name="kind",
            field=models.CharField(
                choices=[("ranked", "Ranked"), ("comparison", "Comparison")],
                default="ranked",
                max_length=10,
            ),
        ),
        migrations.RunPython(mark_comparisons),
        migrations.AddConstraint(
            model_name="queue",
            constraint=models.CheckConstraint(
                condition=models.Q(kind="comparison", baseline__isnull=False)
                | models.Q(kind="ranked", baseline__isnull=True),
                name="only_comparisons_have_a_baseline",
            ),
        ),
    ]
