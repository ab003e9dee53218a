from django.urls import path

from labelapp.ops.deleting.kinds import KINDS
from labelapp.ops.deleting.views import confirm_deletion

urlpatterns = [
    path(f"{noun}s/<id:pk>/delete/", confirm_deletion, {"noun": noun}, name=f"delete-{noun}")
    for noun in KINDS
]
