"""Steps that may load XGBoost, and never torch."""

from typing import Any

from celery.signals import task_postrun

from labelapp.core.jobs.celery_tasks import step_task
from labelapp.core.jobs.models import Task
from labelapp.core.jobs.worker import Work


@step_task(Task.PLAN_SCORING)
def plan_scoring(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import planning

    planning.plan_scoring(work, **arguments)


@step_task(Task.PLAN_NEW_PEERS)
def plan_new_peers(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import planning

    planning.plan_new_peers(work, **arguments)


@step_task(Task.RERANK)
def rerank(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import retraining

    retraining.rerank(work, **arguments)


@step_task(Task.REFRESH_DASHBOARD)
def refresh_dashboard(work: Work, **arguments: Any) -> None:
    from labelapp.features.dashboards import panels

    panels.refresh(work, **arguments)


@step_task(Task.CHECK_BATCHES)
def check_batches(work: Work, **arguments: Any) -> None:
    from labelapp.features.dashboards.batches import checking

    checking.check_batches(work, **arguments)


@step_task(Task.PLAN_REPLAY)
def plan_replay(work: Work, **arguments: Any) -> None:
    from labelapp.features.dashboards import replaying

    replaying.plan_replay(work, **arguments)


@step_task(Task.REPLAY_METHOD)
def replay_method(work: Work, **arguments: Any) -> None:
    from labelapp.features.dashboards import replaying

    replaying.replay_method(work, **arguments)


@step_task(Task.SURVEY_QUEUE)
def survey_queue(work: Work, **arguments: Any) -> None:
    from labelapp.features.explore import surveying

    surveying.survey_queue(work, **arguments)


@step_task(Task.FIND_THEMES)
def find_themes(work: Work, **arguments: Any) -> None:
    from labelapp.features.themes import finding

    finding.group_queue(work, **arguments)


@step_task(Task.PLAN_STRESS_POOL)
def plan_stress_pool(work: Work, **arguments: Any) -> None:
    from labelapp.features.stress import planning

    planning.plan_pool(work, **arguments)


@step_task(Task.RANK_SUSPECTS)
def rank_suspects(work: Work, **arguments: Any) -> None:
    from labelapp.features.suspects import judging

    judging.rank_labels(work, **arguments)


@step_task(Task.PICK_FOR_TRAINING)
def pick_for_training(work: Work, **arguments: Any) -> None:
    from labelapp.features.training import picking

    picking.pick_images(work, **arguments)


@step_task(Task.FINISH_STRESS_POOL)
def finish_stress_pool(work: Work, **arguments: Any) -> None:
    from labelapp.features.stress import storing

    storing.finish_pool(work, **arguments)


@step_task(Task.SIMULATE_DEMO)
def simulate_demo(work: Work, **arguments: Any) -> None:
    from labelapp.ops.demo import simulation

    simulation.simulate(work, **arguments)


@task_postrun.connect
def load_xgboost_while_the_pool_is_scored(sender: Any, **_: Any) -> None:
    """It takes seconds, for which the first ranking would otherwise wait."""
    if sender.name == Task.PLAN_SCORING:
        from labelapp.workflows.scoring import retraining  # noqa: F401
