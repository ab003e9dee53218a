"""A model that scores each class by itself has no one prediction to be right or wrong."""

from prioritization.errors import InputError

_IF_NOT = 'If each image has exactly one class, state "single_label": true in the spec.'
FIGURES_DO_NOT_APPLY = (
    "This is a multi-label model, so its figures do not apply: accuracy and bugs count only its "
    f"highest score, though an image may have several classes. {_IF_NOT}"
)


class MultiLabelModel(InputError):
    @classmethod
    def because(cls, evidence: str) -> "MultiLabelModel":
        return cls(
            f"This is a multi-label model: {evidence}, so an image may have several classes or "
            f"none. Only models that choose one class can be tested. {_IF_NOT}"
        )
