from labelapp.core.desk.models import Note
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Entry
from labelapp.core.projects.models import Category
from tests.labelapp.features.explore.pages import bugs, entry_named, revise, submit, visit
from tests.labelapp.helpers import archive, drain, other_class
from tests.models import random_images


def page_of(desk, file_name):
    return f"images/{entry_named(desk, file_name).index}/"


def test_the_page_shows_every_answer_and_what_it_superseded(site, lead):
    ann = lead.of(site.member("ann"))
    item = ann.claim()[0]
    predicted = lead.predicted[item["file_name"]]
    ann.answer(item, predicted)
    ann.undo(item)
    ann.answer(item, other_class(predicted))

    page = visit(lead, page_of(lead, item["file_name"]))
    first, undo, last = page.context["answers"]
    assert (first.category.name, undo.outcome, last.user.username) == (predicted, "undo", "ann")
    assert f"<td>Answer {first.pk}</td>" in page.text
    assert f'id="label">{other_class(predicted)}<' in page.text
    assert f'id="predicted">{predicted}, with' in page.text
    assert page.text.count("This queue favours the least confident predictions") == 2
    visit(lead, "images/24/", 404)
    visit(lead, f"images/{10**17}/", 404)


def test_a_corrected_label_corrects_every_count(site, lead):
    page = page_of(lead, "day/00.png")
    site.admin.post("/projects", name="Other", classes=["ant", "bee"])
    for verdict, label, counts in [
        (Category.objects.get(name="ant").pk, lead.truth["day/00.png"], (18, 6)),
        ("skip", lead.truth["day/00.png"], (18, 6)),
        (Category.objects.get(name=lead.predicted["day/00.png"]).pk, "Right", (18, 5)),
        ("none_of_these", "None of these", (18, 6)),
        ("cannot_tell", "Cannot tell", (17, 5)),
    ]:
        submit(lead, f"{page}label/", verdict=verdict)
        shown = visit(lead, page)
        assert f">{label}<" in shown.text.partition("</dl>")[0]
        for figures in (lead.metrics(), lead.get("/confusion")):
            assert (figures["labelled"], figures["bugs"]) == counts
    assert [answer.purpose for answer in shown.context["answers"]] == ["import", *["review"] * 3]


def test_one_bug_is_marked_from_its_page(lead):
    submit(lead, page_of(lead, "day/00.png"), new_status="accepted", add_tags="dark")
    assert [bug["file_name"] for bug in bugs(lead, "status=accepted&tag=dark")] == ["day/00.png"]
    assert "Only a bug" in submit(lead, page_of(lead, "day/02.png"), 400, new_status="fixed").text


def test_a_graph_is_computed_once_for_each_spec(lead):
    page, jobs = page_of(lead, "day/00.png"), Job.objects.count()
    assert "Draw the graph" in visit(lead, page).text
    for _ in range(2):
        submit(lead, f"{page}graph/")
        submit(lead, f"{page}graph/")
        drain()
    assert Job.objects.count() == jobs + 1

    def strongest_output():
        columns = visit(lead, page).context["drawing"].columns
        assert [len(column.nodes) for column in columns] == [12, 12, 8, 3]
        return max(columns[-1].nodes, key=lambda node: node.activation).class_name

    assert strongest_output() == lead.predicted["day/00.png"]
    revise(lead, slice(None, None, -1))
    assert "Draw the graph" in visit(lead, page).text
    submit(lead, f"{page}graph/")
    drain()
    assert strongest_output() == visit(lead, page).context["tile"].predicted


def test_notes_are_listed_by_image_for_this_pool_alone(site, lead):
    elsewhere = site.add_pool(archive({"other.png": random_images(1, seed=5)[0]}))["id"]
    one, two = entry_named(lead, "day/00.png"), entry_named(lead, "23.png")
    for entry, text in [
        (two, "glare"),
        (one, "<i>two animals</i>"),
        (two, "cropped"),
        (Entry.objects.get(pool=elsewhere), "of another pool"),
    ]:
        Note.objects.create(image=entry.image, user=lead.caller.user, text=text)

    listed = visit(lead, "errors/notes/")
    shown = [(each.file_name, len(each.image.notes.all())) for each in listed.context["entries"]]
    assert shown == [("23.png", 2), ("day/00.png", 1)]
    assert "&lt;i&gt;two animals" in listed.text
    assert "&lt;i&gt;two animals" in visit(lead, page_of(lead, "day/00.png")).text
