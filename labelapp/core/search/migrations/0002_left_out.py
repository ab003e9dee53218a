from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="searchindex",
            name="left_out",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
