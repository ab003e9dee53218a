import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0003_parent"),
    ]

    operations = [
        migrations.AddField(
            model_name="modelversion",
            name="may_know_until",
            field=models.DateTimeField(default=django.utils.timezone.now, null=True),
        ),
    ]
