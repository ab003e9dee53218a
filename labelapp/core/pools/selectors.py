"""What a pool's page and its route report."""

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from labelapp.core.pools.entries import pool_entries
from labelapp.core.pools.models import Entry, Offer, Pool, Rejection, Segment
from labelapp.core.pools.proposals import proposal_of
from labelapp.core.projects.classes import STORED_NO_CLASS, class_names, label_names
from labelapp.core.projects.models import Project


def pools_with_images(project: Project) -> QuerySet[Pool]:
    """The newest first. Pools of counterexamples come last, so that none is a form's default."""
    sent = Segment.objects.filter(pool=OuterRef("pk"), start=0, counterexamples__isnull=False)
    return project.pools.filter(size__gt=0).order_by(Exists(sent).asc(), "-id")


def count_duplicates(pool: Pool) -> int:
    """Entries with the same bytes as an earlier one."""
    last = pool.segments.filter(is_complete=True, start__lt=pool.size).order_by("start").last()
    if last and last.duplicates is not None:
        return last.duplicates
    return duplicates_among(pool_entries(pool), pool.size)


def duplicates_among(entries: QuerySet[Entry], count: int) -> int:
    return count - entries.aggregate(images=Count("image", distinct=True))["images"]


def segments_of(pool: Pool) -> QuerySet[Segment]:
    return pool.segments.select_related("job").order_by("id")


def rejections_of(pool: Pool) -> QuerySet[Rejection]:
    """Those of a failed first upload stay, to explain it. A failed addition changes nothing."""
    counted = Q(segment__is_complete=True) | Q(segment__start=0, segment__is_waiting=False)
    return Rejection.objects.filter(counted, segment__pool=pool).order_by("id")


def offers_of(pool: Pool) -> QuerySet[Offer]:
    offers = Offer.objects.filter(segment__pool=pool).select_related("segment", "job")
    return offers.defer("pairs", "codes").order_by("id")


def counts_by_class(offer: Offer) -> dict[str, int]:
    """The commonest class first."""
    names = label_names(offer.project_id, STORED_NO_CLASS)
    return {names[class_id]: count for class_id, count in offer.counts}


def first_mapped(offer: Offer, count: int = 10) -> list[tuple[str, str]]:
    """Some values of an offer that asks a question, each with the class proposed for it."""
    if not offer.question or not (proposal := proposal_of(offer)):
        return []
    values = proposal.mapping(list(class_names(offer.project_id).values())).values
    return [(text, name) for text, name in values.items() if name][:count]
