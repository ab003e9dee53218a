from django.urls import path

from labelapp.features.explore import image_views, views

urlpatterns = [
    path("queues/<id:pk>/errors/", views.errors, name="errors"),
    path("queues/<id:pk>/errors/gallery/", views.gallery_page, name="gallery"),
    path("queues/<id:pk>/errors/map/", views.map_page, name="error-map"),
    path("queues/<id:pk>/errors/survey/", views.survey, name="survey"),
    path("queues/<id:pk>/errors/notes/", views.notes, name="noted-images"),
    path("queues/<id:pk>/images/<id:index>/", image_views.image_page, name="image"),
    path("queues/<id:pk>/images/<id:index>/graph/", image_views.graph, name="image-graph"),
    path("queues/<id:pk>/images/<id:index>/label/", image_views.correct_label, name="image-label"),
]
