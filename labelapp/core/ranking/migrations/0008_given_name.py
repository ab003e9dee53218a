from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ranking", "0007_default_audit_share"),
    ]

    operations = [
        migrations.AddField(
            model_name="queue",
            name="given_name",
            field=models.CharField(blank=True, default="", max_length=200),
        ),
    ]
