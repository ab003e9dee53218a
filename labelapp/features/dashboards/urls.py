from django.urls import path

from labelapp.features.dashboards import views

urlpatterns = [
    path("queues/<id:pk>/dashboard/", views.dashboard, name="dashboard"),
    path("queues/<id:pk>/by-class/", views.classes, name="class-figures"),
    path("queues/<id:pk>/sign-off/", views.draw_sample, name="sign-off"),
    path("queues/<id:pk>/sign-off/cancel/", views.cancel_sample, name="cancel-sign-off"),
    path("queues/<id:pk>/replay/", views.replay, name="replay"),
]
