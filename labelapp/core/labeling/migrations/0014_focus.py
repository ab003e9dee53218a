import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('labeling', '0013_annotators_queues'),
        ('ranking', '0008_given_name'),
    ]

    operations = [
        migrations.AlterField(
            model_name='answer',
            name='purpose',
            field=models.CharField(choices=[('ranked', 'Ranked'), ('audit', 'Audit'), ('sign_off', 'Sign Off'), ('comparison', 'Comparison'), ('check', 'Check'), ('slice', 'Slice'), ('second', 'Second'), ('gold', 'Gold'), ('review', 'Review'), ('import', 'Import')], max_length=10),
        ),
        migrations.AlterField(
            model_name='item',
            name='purpose',
            field=models.CharField(choices=[('ranked', 'Ranked'), ('audit', 'Audit'), ('sign_off', 'Sign Off'), ('comparison', 'Comparison'), ('check', 'Check'), ('slice', 'Slice'), ('second', 'Second'), ('gold', 'Gold'), ('review', 'Review'), ('import', 'Import')], max_length=10),
        ),
        migrations.AlterField(
            model_name='label',
            name='purpose',
            field=models.CharField(blank=True, choices=[('ranked', 'Ranked'), ('audit', 'Audit'), ('sign_off', 'Sign Off'), ('comparison', 'Comparison'), ('check', 'Check'), ('slice', 'Slice'), ('second', 'Second'), ('gold', 'Gold'), ('review', 'Review'), ('import', 'Import')], max_length=10),
        ),
        migrations.AlterField(
            model_name='orphanitem',
            name='purpose',
            field=models.CharField(choices=[('ranked', 'Ranked'), ('audit', 'Audit'), ('sign_off', 'Sign Off'), ('comparison', 'Comparison'), ('check', 'Check'), ('slice', 'Slice'), ('second', 'Second'), ('gold', 'Gold'), ('review', 'Review'), ('import', 'Import')], max_length=10),
        ),
        migrations.AlterField(
            model_name='requestedentry',
            name='purpose',
            field=models.CharField(choices=[('ranked', 'Ranked'), ('audit', 'Audit'), ('sign_off', 'Sign Off'), ('comparison', 'Comparison'), ('check', 'Check'), ('slice', 'Slice'), ('second', 'Second'), ('gold', 'Gold'), ('review', 'Review'), ('import', 'Import')], max_length=10),
        ),
        migrations.CreateModel(
            name='Focus',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', models.TextField()),
                ('is_on', models.BooleanField(default=True)),
                ('pool_size', models.PositiveIntegerField()),
                ('arrays', models.BinaryField()),
                ('queue', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='focuses', to='ranking.queue')),
            ],
        ),
    ]
