from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("ranking", "0006_what_a_desk_reads")]

    operations = [
        migrations.AlterField(
            model_name="queue", name="audit_share", field=models.FloatField(null=True)
        ),
    ]
