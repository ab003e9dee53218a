from django.contrib.auth import views as auth
from django.urls import path

from labelapp.features.people import member_views, people_views, views
from labelapp.features.people.oidc import views as oidc

urlpatterns = [
    path("sign-in/", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("oidc/start/", oidc.start, name="oidc-start"),
    path("oidc/callback/", oidc.callback, name="oidc-callback"),
    path("oidc/connect/", oidc.connect, name="oidc-connect"),
    path("oidc/disconnect/", oidc.disconnect, name="oidc-disconnect"),
    path("join/<secret>/", views.join, name="join"),
    path("reset/<secret>/", views.reset_password, name="reset-password"),
    path("accounts/", people_views.account_list, name="accounts"),
    path("accounts/<id:pk>/", people_views.person, name="person"),
    path("account/", views.account, name="account"),
    path("account/password/", views.change_password, name="password"),
    path("account/tokens/<id:pk>/revoke/", views.revoke_token, name="revoke-token"),
    path("projects/<id:pk>/members/", member_views.members, name="members"),
    path("projects/<id:pk>/members/<id:user_id>/", member_views.change_member, name="member"),
    path(
        "projects/<id:pk>/invitations/<id:invitation_id>/revoke/",
        member_views.revoke_invitation,
        name="revoke-invitation",
    ),
]
