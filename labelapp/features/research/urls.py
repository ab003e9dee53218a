from django.urls import path

from labelapp.features.research import views

urlpatterns = [
    path("projects/<id:pk>/research/", views.research, name="research"),
]
