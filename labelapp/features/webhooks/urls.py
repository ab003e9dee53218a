from django.urls import path

from labelapp.features.webhooks import views

urlpatterns = [
    path("projects/<id:pk>/webhooks/", views.webhook_list, name="webhooks"),
    path("webhooks/<id:pk>/test/", views.send_test, name="test-webhook"),
    path("webhooks/<id:pk>/remove/", views.remove, name="remove-webhook"),
]
