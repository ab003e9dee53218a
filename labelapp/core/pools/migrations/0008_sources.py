import django.db.models.deletion
import labelapp.core.pools.models
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('jobs', '0010_progress'),
        ('pools', '0007_mappings_of_offers'),
        ('projects', '0004_deleted_names'),
    ]

    operations = [
        migrations.AddField(
            model_name='image',
            name='ranges',
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name='image',
            name='pack',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='images', to='pools.pack'),
        ),
        migrations.CreateModel(
            name='SideIndex',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file', models.CharField(max_length=255)),
                ('format', models.CharField(max_length=50)),
                ('last_side', models.BigIntegerField()),
                ('count', models.PositiveIntegerField()),
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='projects.project')),
            ],
        ),
        migrations.CreateModel(
            name='Source',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('location', models.TextField()),
                ('sync_minutes', models.PositiveIntegerField(null=True)),
                ('synced_at', models.DateTimeField(null=True)),
                ('ranges', models.JSONField(default=dict)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('pool', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='source', to='pools.pool')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='projects.project')),
            ],
        ),
        migrations.CreateModel(
            name='Unscored',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('image', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='pools.image')),
            ],
            bases=(labelapp.core.pools.models.ComputedFromImage, models.Model),
        ),
        migrations.CreateModel(
            name='Original',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('path', models.TextField()),
                ('key', models.BigIntegerField()),
                ('page', models.PositiveIntegerField()),
                ('state', models.CharField(choices=[('present', 'Present'), ('changed', 'Changed'), ('missing', 'Missing'), ('skipped', 'Skipped')], max_length=10)),
                ('name', models.TextField(blank=True)),
                ('reason', models.TextField(blank=True)),
                ('image', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='originals', to='pools.image')),
                ('source', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='originals', to='pools.source')),
            ],
            options={
                'indexes': [models.Index(fields=['source', 'state', 'key'], name='originals_by_state'), models.Index(fields=['source', 'name'], name='originals_by_name')],
            },
            bases=(labelapp.core.pools.models.ComputedFromImage, models.Model),
        ),
    ]
