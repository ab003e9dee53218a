from django.urls import path

from labelapp.features.queues import views

urlpatterns = [
    path("projects/<id:pk>/queues/new/", views.new_queue, name="new-queue"),
    path("queues/<id:pk>/retrain/", views.retrain, name="retrain"),
    path("queues/<id:pk>/ranker/", views.ranker_page, name="ranker"),
]
