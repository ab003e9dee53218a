from django.urls import path

from labelapp.features.training import views

urlpatterns = [
    path("queues/<id:pk>/training/", views.picks_page, name="training-picks"),
    path("queues/<id:pk>/training/label/", views.label_picks, name="label-picks"),
    path("queues/<id:pk>/training/stop/", views.stop_labelling_picks, name="stop-picks"),
]
