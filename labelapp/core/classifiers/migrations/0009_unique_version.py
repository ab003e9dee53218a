from django.db import migrations, models


# Apart from the numbering, since PostgreSQL alters no table that has triggers pending.
class Migration(migrations.Migration):
    dependencies = [
        ("classifiers", "0008_number"),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="unique_version"),
        ),
    ]
