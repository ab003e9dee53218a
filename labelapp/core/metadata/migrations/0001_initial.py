import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('jobs', '0010_progress'),
        ('pools', '0007_mappings_of_offers'),
    ]

    operations = [
        migrations.CreateModel(
            name='ExifReading',
            fields=[
                ('pool', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='pools.pool')),
                ('size', models.PositiveIntegerField(default=0)),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='StoredColumn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('cells_file', models.CharField(max_length=255)),
                ('kind', models.CharField(max_length=10)),
                ('doubt', models.TextField(blank=True)),
                ('values', models.JSONField()),
                ('codes', models.BinaryField()),
                ('images', models.PositiveIntegerField()),
                ('pool', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='columns', to='pools.pool')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('pool', 'name'), name='unique_column')],
            },
        ),
    ]
