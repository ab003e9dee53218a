from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0006_allowance_and_open_steps")]

    operations = [
        migrations.RenameField("step", "handler", "task"),
        migrations.AddField("step", "sent_at", models.DateTimeField(null=True)),
        migrations.AddField("job", "first_task", models.CharField(blank=True, max_length=200)),
        migrations.AddField("job", "first_arguments", models.JSONField(default=dict)),
    ]
