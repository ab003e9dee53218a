from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("pools", "0002_additions_and_offers")]

    operations = [
        migrations.AddField("segment", "moved", models.PositiveIntegerField(default=0)),
        migrations.AddField("segment", "duplicates", models.PositiveIntegerField(null=True)),
    ]
