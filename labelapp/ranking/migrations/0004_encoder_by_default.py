from django.db import migrations, models


def keep_meaning(apps, schema_editor):
    apps.get_model('ranking', 'Queue').objects.exclude(encoder='').update(embeds_all=True)
    # Only a worker can tell whether any other encoder has a class token.
    packs = apps.get_model('ranking', 'EmbeddingPack').objects
    packs.exclude(encoder='facebook/dinov2-small').update(needs_class_token=True)


class Migration(migrations.Migration):

    dependencies = [
        ('ranking', '0003_disagreement_queues'),
    ]

    operations = [
        migrations.AddField(
            model_name='embeddingpack',
            name='needs_class_token',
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
