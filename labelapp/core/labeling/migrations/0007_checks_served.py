from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0006_tally_since_retrain")]

    operations = [
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("purpose__in", ["second", "gold"])),
                fields=["queue", "purpose"],
                name="checks_served",
            ),
        ),
    ]
