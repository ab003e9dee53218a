from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0006_read_stored_models_again"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="proposed_classes",
            field=models.JSONField(null=True),
        ),
    ]
