from django.dispatch import Signal

# Sent with `project_id` and `facts`, in the transaction that flags a batch as unlike the others.
# One feature tells another through it.
batch_flagged = Signal()
