from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("labeling", "0005_switching")]

    operations = [migrations.AddField("tally", "since_retrain", models.IntegerField(default=0))]
