from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("pools", "0006_older_segments"),
    ]

    operations = [
        migrations.AddField(
            model_name="offer",
            name="codes",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="offer",
            name="name",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="offer",
            name="proposal",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="offer",
            name="question",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AlterField(
            model_name="offer",
            name="source",
            field=models.CharField(
                choices=[
                    ("folders", "Folders named after classes"),
                    ("file", "Labels in the upload"),
                    ("sent", "Label file"),
                ],
                max_length=10,
            ),
        ),
    ]
