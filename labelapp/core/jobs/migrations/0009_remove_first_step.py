from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("jobs", "0008_task_names")]

    operations = [migrations.RemoveField("job", "first_step")]
