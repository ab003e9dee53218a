"""A model may know what was exported before its upload, and a derived one what its parent may."""

from django.db import migrations
from django.db.models import F


def date_the_models(apps, schema_editor):
    models = apps.get_model("classifiers", "ModelVersion").objects
    models.update(may_know_until=F("created_at"))
    derived = models.filter(derivation__isnull=False, parent__isnull=False).order_by("id")
    for pk, parent in derived.values_list("pk", "parent"):
        models.filter(pk=pk).update(may_know_until=models.get(pk=parent).may_know_until)


class Migration(migrations.Migration):
    dependencies = [("classifiers", "0004_may_know_until"), ("compression", "0001_initial")]
    operations = [migrations.RunPython(date_the_models, migrations.RunPython.noop)]
