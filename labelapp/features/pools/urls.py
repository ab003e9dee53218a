from django.urls import path

from labelapp.features.pools import mapping_views, views

urlpatterns = [
    path("projects/<id:pk>/pools/new/", views.new_pool, name="new-pool"),
    path("pools/<id:pk>/", views.pool_page, name="pool"),
    path("pools/<id:pk>/images/new/", views.new_images, name="new-images"),
    path("pools/<id:pk>/labels/new/", views.new_labels, name="new-labels"),
    path("imports/<id:pk>/undo/", views.undo_import, name="undo-import"),
    path("offers/<id:pk>/", views.decide_offer, name="decide-offer"),
    path("offers/<id:pk>/mapping/", mapping_views.offer_mapping, name="offer-mapping"),
]
