from django.urls import path

from labelapp.features.exports import views

urlpatterns = [
    path("queues/<id:pk>/export/", views.queue_export, name="queue-export"),
    path("pools/<id:pk>/export/", views.pool_export, name="pool-export"),
]
