from django.urls import path

from labelapp.features.robustness import views

urlpatterns = [
    path("models/<id:pk>/robustness/new/", views.new_check, name="new-robustness-check"),
    path("models/<id:pk>/robustness/reverify/", views.reverify, name="reverify"),
    path("robustness/<id:pk>/", views.check_page, name="robustness-check"),
    path("robustness/<id:pk>/cancel/", views.cancel, name="cancel-robustness-check"),
    path("robustness/<id:pk>/continue/", views.continue_check, name="continue-robustness-check"),
    path("robustness/<id:pk>/send/", views.send, name="send-counterexamples"),
    path("robustness/<id:pk>/delete/", views.delete, name="delete-robustness-check"),
]
