from django.urls import path

from labelapp.features.projects import class_views, views

urlpatterns = [
    path("", views.project_list, name="projects"),
    path("projects/new/", views.new_project, name="new-project"),
    path("projects/<id:pk>/", views.project_page, name="project"),
    path("projects/<id:pk>/settings/", views.project_settings, name="project-settings"),
    path("projects/<id:pk>/archive/", views.archive, name="archive"),
    path("projects/<id:pk>/classes/", class_views.class_list, name="classes"),
    path("classes/<id:pk>/", class_views.class_page, name="class"),
    path("classes/<id:pk>/remove/", class_views.remove_class, name="remove-class"),
]
