from django.db import migrations, models
from django.db.models import OuterRef, Subquery


def number_earlier_runs(apps, schema_editor):
    versions = apps.get_model("classifiers", "ModelVersion").objects
    apps.get_model("suites", "SuiteRun").objects.update(
        model_number=Subquery(versions.filter(pk=OuterRef("model")).values("number")),
        baseline_number=Subquery(versions.filter(pk=OuterRef("baseline")).values("number")),
    )


class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0009_unique_version"),
        ("suites", "0003_date_earlier_runs"),
    ]

    operations = [
        migrations.AddField("suiterun", "model_number", models.PositiveIntegerField(null=True)),
        migrations.AddField("suiterun", "baseline_number", models.PositiveIntegerField(null=True)),
        migrations.RunPython(number_earlier_runs, migrations.RunPython.noop),
    ]
