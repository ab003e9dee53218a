from django.apps import AppConfig
from django.contrib.auth import signals


class ActivityConfig(AppConfig):
    name = "labelapp.core.activity"

    def ready(self) -> None:
        from labelapp.core.activity import sign_ins

        signals.user_logged_in.connect(sign_ins.signed_in)
        signals.user_logged_out.connect(sign_ins.signed_out)
        signals.user_login_failed.connect(sign_ins.failed)
