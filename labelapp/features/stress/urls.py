from django.urls import path

from labelapp.features.stress import views

urlpatterns = [
    path("pools/<id:pk>/stress/new/", views.new_stress_pool, name="new-stress-pool"),
]
