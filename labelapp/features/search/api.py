from typing import Any

from ninja import Field, Query, Router, Schema

from labelapp.base.image_urls import image_urls
from labelapp.core.pools.models import Pool
from labelapp.core.projects.models import Role
from labelapp.core.search import queries
from labelapp.core.search.models import SearchIndex
from labelapp.web.access import fetch
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import Window
from prioritization.errors import InputError

router = Router(tags=["Pools"])

_COLUMNS = ("index", "file_name", "image", "image__digest", "image__width", "image__height")


class MatchOut(Schema):
    entry: int = Field(description="Its index in the pool")
    file_name: str
    image_url: str
    preview_url: str
    thumbnail_url: str
    score: float = Field(description="A cosine, from -1 to 1. Higher is nearer.")


class MatchesOut(Schema):
    count: int = Field(description=f"The pool's size, up to {queries.MOST_FOUND:,}")
    compared_by: SearchIndex.Source
    left_out: int = Field(description="Images that were not searched, as their files have gone")
    items: list[MatchOut]


@router.get("/pools/{int:pool_id}/search", response=MatchesOut)
def search_pool(
    request: SignedInRequest, pool_id: int, window: Query[Window], like: str = "", text: str = ""
) -> dict[str, Any]:
    """The images nearest to the one with the file name `like`, itself first, or to some `text`.

    It starts the work that it needs, and answers 409 until that has ended.
    """
    pool = fetch(request.user, Pool, pool_id, Role.LEAD)
    if bool(like) == bool(text):
        raise InputError("Give either `like`, with an image's file name, or `text`.")
    search = queries.like(pool, like) if like else queries.described(pool, text)
    found = search.found()
    scores = dict(window.of(list(zip(found.rows.tolist(), found.cosines.tolist(), strict=True))))
    rows = pool.entries.filter(index__in=list(scores)).values_list(*_COLUMNS)
    shown = {n: {"file_name": name, **image_urls(*image)._asdict()} for n, name, *image in rows}
    return {
        "count": len(found.rows),
        "compared_by": search.stored.source,
        "left_out": search.stored.left_out,
        "items": [{"entry": n, "score": score, **shown[n]} for n, score in scores.items()],
    }
