from django.urls import path

from labelapp.features.suites import views

urlpatterns = [
    path("projects/<id:pk>/suites/", views.suite_list, name="suites"),
    path("projects/<id:pk>/suites/new/", views.new_suite, name="new-suite"),
    path("suites/<id:pk>/", views.suite_page, name="suite"),
    path("suite-runs/<id:pk>/", views.run_page, name="suite-run"),
]
