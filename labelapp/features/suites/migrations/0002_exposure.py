from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("suites", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="suiterun",
            name="exposed_counts",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="suiterun",
            name="may_know_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="suiterun",
            name="not_trained_on_labels",
            field=models.BooleanField(default=False),
        ),
    ]
