from django.urls import path

from labelapp.features.dashboards import views
from labelapp.features.dashboards.batches import views as batches

urlpatterns = [
    path("queues/<id:pk>/dashboard/", views.dashboard, name="dashboard"),
    path("queues/<id:pk>/by-class/", views.classes, name="class-figures"),
    path("queues/<id:pk>/batches/", batches.batches, name="batches"),
    path("queues/<id:pk>/batches/<id:batch_id>/accept/", batches.accept, name="accept-batch"),
    path("queues/<id:pk>/sign-off/", views.draw_sample, name="sign-off"),
    path("queues/<id:pk>/sign-off/cancel/", views.cancel_sample, name="cancel-sign-off"),
    path("queues/<id:pk>/replay/", views.replay, name="replay"),
]
