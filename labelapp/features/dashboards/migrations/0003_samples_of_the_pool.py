"""Moves each sign-off's sample to its pool, and rewrites its strata as draws by weight."""

import io

import django.db.models.deletion
import numpy as np
from django.db import migrations, models


def as_weighted_draws(strata, sample):
    """Draws by these weights would give each stratum its count, in this order on average."""
    sizes = np.bincount(strata[strata >= 0]) + 0.5
    own = strata[sample]
    weights = -np.log1p(-np.bincount(own, minlength=len(sizes)) / sizes)
    turns = np.empty(len(sample))
    for stratum in np.unique(own):
        places = np.arange((own == stratum).sum()) + 0.5
        turns[own == stratum] = -np.log1p(-places / sizes[stratum]) / weights[stratum]
    return {
        "entries": sample[np.argsort(turns, kind="stable")],
        "weights": np.where(strata >= 0, weights[strata] / weights.max(), 0).astype(np.float32),
        "guesses": np.zeros(len(strata), np.float16),
    }


def move_samples(apps, schema_editor):
    entries = apps.get_model("pools", "Entry").objects
    for sign_off in apps.get_model("dashboards", "SignOff").objects.order_by("id"):
        with np.load(io.BytesIO(bytes(sign_off.arrays))) as stored:
            strata, sample = stored["strata"], stored["sample"]
        pool = sign_off.queue.pool_id
        labelled = entries.filter(pool=pool, index__lt=len(strata), image__label__isnull=False)
        labels = labelled.values_list("index", "image__label__id")
        arrays = io.BytesIO()
        np.savez(arrays, format_version=np.array(1), **as_weighted_draws(strata, sample))
        sign_off.sample = apps.get_model("labeling", "Sample").objects.create(
            pool_id=pool,
            pool_size=len(strata),
            last_label=max((label for index, label in labels if strata[index] < 0), default=0),
            arrays=arrays.getvalue(),
            asked=0 if sign_off.is_cancelled else None,
        )
        sign_off.save(update_fields=["sample"])
    # PostgreSQL alters no table that has deferred checks waiting.
    schema_editor.connection.check_constraints(["dashboards_signoff", "labeling_sample"])


def sample_field(**options):
    return models.OneToOneField(
        on_delete=django.db.models.deletion.CASCADE,
        related_name="+",
        to="labeling.sample",
        **options,
    )


class Migration(migrations.Migration):
    dependencies = [("dashboards", "0002_snapshot"), ("labeling", "0008_sample")]

    operations = [
        migrations.AddField(model_name="signoff", name="sample", field=sample_field(null=True)),
        migrations.RunPython(move_samples),
        migrations.AlterField(model_name="signoff", name="sample", field=sample_field()),
        migrations.RemoveField(model_name="signoff", name="arrays"),
        migrations.RemoveField(model_name="signoff", name="is_cancelled"),
    ]
