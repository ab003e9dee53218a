"""Steps that may load torch, and never XGBoost."""

from typing import Any

from labelapp.core.jobs.celery_tasks import step_task
from labelapp.core.jobs.models import Task
from labelapp.core.jobs.worker import Work


@step_task(Task.IMPORT_SEGMENT)
def import_segment(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import images

    images.import_segment(work, **arguments)


@step_task(Task.SYNC_SOURCE)
def sync_source(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import syncing

    syncing.sync_source(work, **arguments)


@step_task(Task.IMPORT_LABEL_FILE)
def import_label_file(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import labels

    labels.import_label_file(work, **arguments)


@step_task(Task.IMPORT_OFFER)
def import_offer(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import offers

    offers.import_offer(work, **arguments)


@step_task(Task.IMPORT_METADATA)
def import_metadata(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import metadata

    metadata.import_metadata(work, **arguments)


@step_task(Task.READ_EXIF)
def read_exif(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import exif

    exif.read_exif(work, **arguments)


@step_task(Task.UNDO_IMPORT)
def undo_import(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import undoing

    undoing.undo_import(work, **arguments)


@step_task(Task.CHOOSE_SIDES)
def choose_sides(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.importing import older_images

    older_images.choose_sides(work, **arguments)


@step_task(Task.INDEX_SIDES)
def index_sides(work: Work, **_: Any) -> None:
    from labelapp.core.pools import sides

    sides.index_sides(work)


@step_task(Task.RENEW_SIGNALS)
def renew_signals(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.queues import changed_images

    changed_images.renew_signals(work, **arguments)


@step_task(Task.DISCARD_SEGMENT)
def discard_segment(work: Work, **_: Any) -> None:
    from labelapp.workflows.importing import images

    images.discard_segment(work.job)


@step_task(Task.DISCARD_ENTRIES)
def discard_entries(work: Work, **_: Any) -> None:
    from labelapp.workflows.importing import images

    images.discard_entries(work.job)


@step_task(Task.DISCARD_LABEL_FILE)
def discard_label_file(work: Work, **_: Any) -> None:
    from labelapp.workflows.importing import labels

    labels.discard_label_file(work.job)


@step_task(Task.CHECK_MODEL)
def check_model(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.specs import checking

    checking.check_model(work, **arguments)


@step_task(Task.CHECK_REVISION)
def check_revision(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.specs import checking

    checking.check_revision(work, **arguments)


@step_task(Task.REREAD_MODEL)
def reread_model(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.specs import rereading

    rereading.reread_model(work, **arguments)


@step_task(Task.DISCARD_MODEL)
def discard_model(work: Work, **_: Any) -> None:
    from labelapp.workflows.specs import checking

    checking.discard_model(work.job)


@step_task(Task.ADD_TABLE_ROWS)
def add_table_rows(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.specs import tables

    tables.add_rows(work, **arguments)


@step_task(Task.DISCARD_TABLE_ROWS)
def discard_table_rows(work: Work, **_: Any) -> None:
    from labelapp.workflows.specs import tables

    tables.discard_rows(work.job)


@step_task(Task.CHECK_PREPROCESSING)
def check_preprocessing(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.preprocessing import sampling

    sampling.run_check(work, **arguments)


@step_task(Task.SCORE_CHUNK)
def score_chunk(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import chunks

    chunks.score_chunk(work, **arguments)


@step_task(Task.PLAN_EMBEDDING)
def plan_embedding(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import embedding_plan

    embedding_plan.plan_embedding(work, **arguments)


@step_task(Task.EMBED_CHUNK)
@step_task(Task.EMBED_FOR_SEARCH)
def embed_chunk(work: Work, **arguments: Any) -> None:
    from labelapp.workflows.scoring import embedding

    embedding.embed_chunk(work, **arguments)


@step_task(Task.DERIVE_MODEL)
def derive_model(work: Work, **arguments: Any) -> None:
    from labelapp.features.compression import deriving

    deriving.derive(work, **arguments)


@step_task(Task.MEASURE_AGREEMENT)
def measure_agreement(work: Work, **arguments: Any) -> None:
    from labelapp.features.compression import measuring

    measuring.measure_agreement(work, **arguments)


@step_task(Task.COMPUTE_GRAPH)
def compute_graph(work: Work, **arguments: Any) -> None:
    from labelapp.features.explore import graphing

    graphing.compute_graph(work, **arguments)


@step_task(Task.COMPUTE_HEATMAP)
def compute_heatmap(work: Work, **arguments: Any) -> None:
    from labelapp.features.explore import occluding

    occluding.compute_heatmap(work, **arguments)


@step_task(Task.PLAN_SEARCH_INDEX)
def plan_search_index(work: Work, **arguments: Any) -> None:
    from labelapp.features.search import indexing

    indexing.plan_index(work, **arguments)


@step_task(Task.BUILD_SEARCH_INDEX)
def build_search_index(work: Work, **arguments: Any) -> None:
    from labelapp.features.search import indexing

    indexing.build_index(work, **arguments)


@step_task(Task.EMBED_PHRASES)
def embed_phrases(work: Work, **arguments: Any) -> None:
    from labelapp.features.search import indexing

    indexing.embed_phrases(work, **arguments)


@step_task(Task.MAKE_STRESS_CHUNK)
def make_stress_chunk(work: Work, **arguments: Any) -> None:
    from labelapp.features.stress import making

    making.make_chunk(work, **arguments)


@step_task(Task.PLAN_SUITE_RUN)
def plan_suite_run(work: Work, **arguments: Any) -> None:
    from labelapp.features.suites import running

    running.plan_run(work, **arguments)


@step_task(Task.PREDICT_SUITE_CHUNK)
def predict_suite_chunk(work: Work, **arguments: Any) -> None:
    from labelapp.features.suites import predicting

    predicting.predict_chunk(work, **arguments)


@step_task(Task.COUNT_SUITE_CHANGES)
def count_suite_changes(work: Work, **arguments: Any) -> None:
    from labelapp.features.suites import running

    running.count_changes(work, **arguments)
