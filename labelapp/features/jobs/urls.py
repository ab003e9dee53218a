from django.urls import path

from labelapp.features.jobs import views

urlpatterns = [
    path("jobs/", views.site_jobs, name="site-jobs"),
    path("jobs/<id:pk>/cancel/", views.cancel, name="cancel-job"),
    path("jobs/<id:pk>/retry/", views.retry, name="retry-job"),
    path("projects/<id:pk>/jobs/", views.project_jobs, name="jobs"),
    path("queues/<id:pk>/rescore/", views.rescore, name="rescore"),
]
