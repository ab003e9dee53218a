from django.urls import path

from labelapp.features.exports import selection_views, views

urlpatterns = [
    path("queues/<id:pk>/export/", views.queue_export, name="queue-export"),
    path("pools/<id:pk>/export/", views.pool_export, name="pool-export"),
    path(
        "queues/<id:pk>/images/export/", selection_views.queue_selection, name="queue-images-export"
    ),
    path("pools/<id:pk>/images/export/", selection_views.pool_selection, name="pool-images-export"),
]
