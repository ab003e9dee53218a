from django.urls import path

from labelapp.ops.monitoring import views

urlpatterns = [
    path("readyz", views.readyz),
    path("metrics", views.prometheus),
]
