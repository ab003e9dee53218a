import django.db.models.deletion
from django.db import migrations, models

import labelapp.core.pools.models


class Migration(migrations.Migration):
    dependencies = [
        ("pools", "0003_counts_of_segments"),
        ("projects", "0003_administration"),
    ]

    operations = [
        migrations.CreateModel(
            name="ExportedLabel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("from_pool", models.BigIntegerField(null=True)),
                ("at", models.DateTimeField()),
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="pools.image",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Side",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("group", models.BigIntegerField()),
                ("second_group", models.BigIntegerField(null=True)),
                ("is_held_out", models.BooleanField()),
                ("thumbnail", models.BinaryField()),
                (
                    "image",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="side",
                        to="pools.image",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["project", "id"], name="sides_in_order")],
            },
            bases=(labelapp.core.pools.models.ComputedFromImage, models.Model),
        ),
    ]
