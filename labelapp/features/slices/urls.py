from django.urls import path

from labelapp.features.slices import views

urlpatterns = [
    path("pools/<id:pk>/metadata/", views.metadata_page, name="metadata"),
    path("pools/<id:pk>/metadata/remove/", views.remove_column, name="remove-column"),
    path("queues/<id:pk>/slices/", views.slices_page, name="slices"),
    path("queues/<id:pk>/slices/narrow/", views.narrow, name="narrow-queue"),
    path("queues/<id:pk>/slices/widen/", views.widen, name="widen-queue"),
]
