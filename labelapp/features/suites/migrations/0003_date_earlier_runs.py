from django.db import migrations


def date_the_runs(apps, schema_editor):
    """A deleted model was uploaded before its run, and no more is known of it."""
    for run in apps.get_model("suites", "SuiteRun").objects.select_related("model", "baseline"):
        models = [run.model, run.baseline] if run.baseline_name else [run.model]
        run.may_know_until = max(each.may_know_until if each else run.created_at for each in models)
        run.save(update_fields=["may_know_until"])


class Migration(migrations.Migration):
    dependencies = [("compression", "0002_what_models_may_know"), ("suites", "0002_exposure")]
    operations = [migrations.RunPython(date_the_runs, migrations.RunPython.noop)]
