from typing import Any

from django import forms

from labelapp.core.pools.models import Pool
from labelapp.web.forms import Form


class PoolTableForm(Form):
    """For a file whose rows name a pool's images. Its `segment` is a `pools.matching.Scope`."""

    def __init__(self, pool: Pool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        segments = pool.segments.filter(is_complete=True).order_by("id")
        if len(segments) > 1:
            uploads = [
                (each.pk, f"As in upload {number}: {each.name}")
                for number, each in enumerate(segments, start=1)
            ]
            self.fields["segment"] = forms.TypedChoiceField(
                label="How the file names the images",
                required=False,
                choices=[("", "Tell from the file"), ("all", "As in the pool"), *uploads],
                coerce=lambda value: value if value == "all" else int(value),
                empty_value=None,
                help_text="You are asked to choose if a name could mean images of two uploads.",
            )
