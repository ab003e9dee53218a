from django.urls import reverse


def image_url(image_id: int, digest: str) -> str:
    """The digest lets a browser keep the image for good."""
    return f"{reverse('api:image', args=[image_id])}?v={digest[:16]}"
