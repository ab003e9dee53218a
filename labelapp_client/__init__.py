"""A typed client for ActGraph Labeler's HTTP API. It needs neither Django nor torch."""

from labelapp_client import replies
from labelapp_client.client import Client
from labelapp_client.errors import ClientError, JobFailed, Refused, Unreachable
from labelapp_client.rows import Rows

__all__ = ["Client", "ClientError", "JobFailed", "Refused", "Rows", "Unreachable", "replies"]
