from django.urls import path

from labelapp.features.desk import views

urlpatterns = [
    path("queues/<id:pk>/label/", views.desk, name="desk"),
]
