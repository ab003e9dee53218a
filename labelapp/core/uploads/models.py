import uuid
from pathlib import Path

from django.conf import settings
from django.db import models

from labelapp.core.accounts.models import User


def partial_folder() -> Path:
    """On the web server's disk, since file storage cannot append."""
    return Path(settings.DATA_DIR) / "partial-uploads"


class Upload(models.Model):
    """A file that arrives in chunks. It lasts until a form or an API call takes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64, blank=True)
    key = models.CharField(max_length=200, blank=True)  # tells apart files of one name and size
    received = models.PositiveBigIntegerField(default=0)
    crc32 = models.PositiveBigIntegerField(default=0)  # of the bytes received
    touched_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "name", "size", "sha256", "key"], name="unique_upload"
            )
        ]

    @property
    def path(self) -> Path:
        return partial_folder() / self.id.hex
