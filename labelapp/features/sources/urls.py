from django.urls import path

from labelapp.features.sources import views

urlpatterns = [
    path("projects/<id:pk>/sources/new/", views.new_source, name="new-source"),
    path("pools/<id:pk>/source/", views.source_page, name="source"),
    path("pools/<id:pk>/sync/", views.sync, name="sync"),
]
