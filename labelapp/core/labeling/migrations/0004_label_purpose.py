from django.db import migrations, models
from django.db.models import OuterRef, Subquery


def copy_purposes(apps, schema_editor):
    items = apps.get_model("labeling", "Item").objects.filter(pk=OuterRef("item"))
    found = apps.get_model("labeling", "Label").objects.exclude(item=None)
    found.update(purpose=Subquery(items.values("purpose")))


class Migration(migrations.Migration):
    dependencies = [("labeling", "0003_running_the_work")]

    operations = [
        migrations.AddField(
            model_name="label",
            name="purpose",
            field=models.CharField(
                blank=True,
                choices=[
                    ("ranked", "Ranked"),
                    ("audit", "Audit"),
                    ("sign_off", "Sign Off"),
                    ("second", "Second"),
                    ("gold", "Gold"),
                    ("review", "Review"),
                    ("import", "Import"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="queuesettings",
            name="bugs_judged_on",
            field=models.CharField(blank=True, max_length=255),
        ),
        migrations.RunPython(copy_purposes, migrations.RunPython.noop),
    ]
