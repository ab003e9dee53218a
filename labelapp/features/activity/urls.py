from django.urls import path

from labelapp.features.activity import views

urlpatterns = [
    path("activity/", views.site_activity, name="site-activity"),
    path("projects/<id:pk>/activity/", views.project_activity, name="activity"),
]
