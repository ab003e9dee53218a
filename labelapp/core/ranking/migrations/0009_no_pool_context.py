"""The ranker reads near-duplicates from the images' sides. `clean_up` removes the old files."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ranking", "0008_given_name")]

    operations = [migrations.DeleteModel(name="PoolContext")]
