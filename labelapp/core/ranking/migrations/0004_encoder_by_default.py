from django.db import migrations, models


def keep_meaning(apps, schema_editor):
    apps.get_model('ranking', 'Queue').objects.exclude(encoder='').update(embeds_all=True)
    apps.get_model('ranking', 'EmbeddingPack').objects.update(is_outdated=True)


class Migration(migrations.Migration):

    dependencies = [
        ('ranking', '0003_disagreement_queues'),
    ]

    operations = [
        migrations.AddField(
            model_name='embeddingpack',
            name='is_outdated',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='queue',
            name='embeds_all',
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name='ranker',
            name='pool_labels',
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.RunPython(keep_meaning, migrations.RunPython.noop),
    ]
