"""Marks every stored upload to be read again, since some images are now decoded differently."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pools", "0005_earlier_exports")]

    operations = [
        migrations.AddField("segment", "is_older", models.BooleanField(default=True)),
        migrations.AlterField("segment", "is_older", models.BooleanField(default=False)),
    ]
