from django.urls import path

from labelapp.core.pools.models import Pool
from labelapp.features.explore import browser_views, image_views, views

_OF_POOL = {"kind": Pool}

urlpatterns = [
    path("queues/<id:pk>/errors/", views.errors, name="errors"),
    path("queues/<id:pk>/errors/gallery/", browser_views.bug_images, name="gallery"),
    path("queues/<id:pk>/errors/map/", views.map_page, name="error-map"),
    path("queues/<id:pk>/errors/survey/", views.survey, name="survey"),
    path("queues/<id:pk>/errors/notes/", views.notes, name="noted-images"),
    path("queues/<id:pk>/images/", browser_views.queue_images, name="queue-images"),
    path("queues/<id:pk>/images/<id:index>/", image_views.image_page, name="image"),
    path("queues/<id:pk>/images/<id:index>/graph/", image_views.graph, name="image-graph"),
    path("queues/<id:pk>/images/<id:index>/label/", image_views.correct_label, name="image-label"),
    path("queues/<id:pk>/images/<id:index>/heatmap/", image_views.heatmap),
    path("queues/<id:pk>/images/<id:index>/nearest/", image_views.nearest),
    path("pools/<id:pk>/images/<id:index>/nearest/", image_views.nearest, _OF_POOL),
    path("pools/<id:pk>/images/", browser_views.pool_images, name="pool-images"),
    path("pools/<id:pk>/images/<id:index>/", image_views.image_page, _OF_POOL, name="pool-image"),
    path("pools/<id:pk>/images/<id:index>/label/", image_views.correct_label, _OF_POOL),
]
