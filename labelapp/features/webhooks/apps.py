from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "labelapp.features.webhooks"

    def ready(self) -> None:
        from labelapp.core.jobs.services import job_ended
        from labelapp.core.pools.signals import batch_flagged
        from labelapp.features.webhooks.events import announce_batch, announce_ended

        job_ended.connect(announce_ended)
        batch_flagged.connect(announce_batch)
