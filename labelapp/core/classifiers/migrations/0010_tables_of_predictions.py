import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0009_unique_version"),
        ("jobs", "0010_progress"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="is_table",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.CreateModel(
            name="TablePart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("name", models.TextField()),
                ("for_pool", models.BigIntegerField(null=True)),
                ("rows", models.PositiveIntegerField()),
                ("file", models.CharField(max_length=255)),
                ("names_file", models.CharField(max_length=255)),
                ("links", models.BinaryField(default=b"")),
                ("matched", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="table_parts",
                        to="classifiers.modelversion",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("model", "number"), name="unique_table_part")
                ],
            },
        ),
    ]
