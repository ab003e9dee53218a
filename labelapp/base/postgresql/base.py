from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    # Services limit what people type. What the app composes from it must not fail on its length.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar"}
