from labelapp.core.accounts.models import User
from labelapp.ops.demo.project import create_demo


def test_the_demo_never_takes_over_an_account(site):
    assert list(create_demo("Demo", b"model", b"pool")) == ["admin2", "lead", "annotator"]
    assert not User.objects.get(username="admin").has_usable_password()
