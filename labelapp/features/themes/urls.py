from django.urls import path

from labelapp.features.themes import views

urlpatterns = [
    path("queues/<id:pk>/themes/", views.themes_page, name="themes"),
    path("queues/<id:pk>/themes/<id:theme_id>/", views.theme_page, name="theme"),
    path("themes/<id:pk>/label/", views.label_theme, name="label-theme"),
    path("themes/<id:pk>/merge/", views.merge_theme, name="merge-theme"),
    path("themes/<id:pk>/separate/", views.separate_theme, name="separate-theme"),
]
