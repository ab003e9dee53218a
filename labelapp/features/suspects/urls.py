from django.urls import path

from labelapp.features.suspects import views

urlpatterns = [
    path("queues/<id:pk>/suspect-labels/", views.suspects_page, name="suspect-labels"),
    path("queues/<id:pk>/suspect-labels/take-back/", views.take_back, name="take-back-suspects"),
]
