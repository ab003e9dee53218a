"""Computes what a model looked at in an image, in inference workers only."""

from labelapp.core.cases.models import Heatmap
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import decoded_batches
from labelapp.core.pools.models import Image
from prioritization.exploring.occlusion import occlusion_map


def compute_heatmap(work: Work, *, heatmap_id: int) -> None:
    heatmap = Heatmap.objects.get(pk=heatmap_id)
    [[pixels]] = decoded_batches(Image.objects.filter(pk=heatmap.image_id))
    found = occlusion_map(classifier_of(heatmap.revision), pixels)
    with work.atomic():
        rows = Heatmap.objects.filter(pk=heatmap_id)
        rows.update(format_version=Heatmap.FORMAT_VERSION, found=found)
