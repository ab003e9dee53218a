from django.urls import path

from labelapp.features.classifiers import mapping_views, table_views, views
from labelapp.features.classifiers.start import views as start_views

urlpatterns = [
    path("projects/<id:pk>/start/", start_views.start_page, name="start"),
    path("projects/<id:pk>/start/queue/", start_views.begin, name="begin-labelling"),
    path("projects/<id:pk>/models/new/", views.new_model, name="new-model"),
    path("models/<id:pk>/", views.model_page, name="model"),
    path("models/<id:pk>/spec/", views.edit_spec, name="model-spec"),
    path("models/<id:pk>/mapping/", mapping_views.model_mapping, name="model-mapping"),
    path("models/<id:pk>/rows/", table_views.add_rows, name="model-rows"),
    path("models/<id:pk>/layers/", views.edit_layers, name="model-layers"),
    path("models/<id:pk>/apply/", views.apply_changes, name="model-apply"),
    path("models/<id:pk>/checks/", views.start_check, name="new-model-check"),
    path("models/<id:pk>/checks/<id:pool_id>/", views.check_page, name="model-check"),
    path("models/<id:pk>/checks/<id:pool_id>/labels/", views.ask_for_labels, name="check-labels"),
]
