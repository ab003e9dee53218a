from django.urls import path

from labelapp.features.compression import views

urlpatterns = [
    path("models/<id:pk>/derive/", views.new_derived_model, name="new-derived-model"),
    path("models/<id:pk>/agreement/", views.new_agreement, name="new-agreement"),
]
