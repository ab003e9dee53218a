from django.urls import path

from labelapp.features.duplicates import views

urlpatterns = [path("pools/<id:pk>/duplicates/", views.duplicates_page, name="duplicates")]
