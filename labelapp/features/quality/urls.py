from django.urls import path

from labelapp.features.quality import gold_button, views

urlpatterns = [
    path("queues/<id:pk>/settings/", views.queue_settings, name="queue-settings"),
    path("queues/<id:pk>/review/", views.review, name="review"),
    path("queues/<id:pk>/people/", views.people, name="people"),
    path("queues/<id:pk>/gold/", gold_button.change_gold, name="gold"),
]
