from django.urls import path

from labelapp.features.quality import views

urlpatterns = [
    path("queues/<id:pk>/settings/", views.queue_settings, name="queue-settings"),
    path("queues/<id:pk>/review/", views.review, name="review"),
    path("queues/<id:pk>/people/", views.people, name="people"),
]
