from collections import Counter
from typing import Any

from django.db import migrations, models


def number_in_order_of_upload(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("classifiers", "ModelVersion").objects
    counts: Counter[int] = Counter()
    for pk, project_id in list(versions.order_by("id").values_list("pk", "project_id")):
        counts[project_id] += 1
        versions.filter(pk=pk).update(number=counts[project_id])


class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0007_proposed_classes"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="number",
            field=models.PositiveIntegerField(default=0),
            preserve_default=False,
        ),
        migrations.RunPython(number_in_order_of_upload, migrations.RunPython.noop),
    ]
