from django.urls import path

from labelapp.features.versions import views

urlpatterns = [
    path("projects/<id:pk>/comparisons/new/", views.new_comparison, name="new-comparison"),
    path("comparisons/<id:pk>/", views.comparison_page, name="comparison"),
    path("comparisons/<id:pk>/images/", views.gallery_page, name="comparison-gallery"),
    path("comparisons/<id:pk>/open/", views.open_queue, name="open-disagreements"),
    path("queues/<id:pk>/versions/", views.versions_page, name="queue-versions"),
    path("queues/<id:pk>/switch/<id:target_id>/", views.switch_queue, name="switch-queue"),
]
