from django.apps import AppConfig


class DashboardsConfig(AppConfig):
    name = "labelapp.features.dashboards"

    def ready(self) -> None:
        from labelapp.core.jobs.services import job_ended
        from labelapp.features.dashboards.batches.services import check_what_it_added

        job_ended.connect(check_what_it_added)
