from django.apps import AppConfig


class CasesConfig(AppConfig):
    name = "labelapp.core.cases"
    label = "explore"  # which its tables and backups are named after
