"""An import that replaced some of an image's imported answers had repeated those that it left.

Its other repeats left no trace.
"""

from django.db import migrations

FIND_REPEATS = """
    INSERT INTO labeling_repeat (import_job_id, answer_id, last_answer)
    SELECT undo.import_job_id, kept.id, MIN(undo.id) - 1
    FROM labeling_answer undo
    JOIN labeling_answer kept ON kept.image_id = undo.image_id AND kept.id < undo.id
    LEFT JOIN labeling_answer later ON later.supersedes_id = kept.id
    WHERE undo.purpose = 'import' AND undo.outcome = 'undo'
        AND kept.purpose = 'import' AND kept.outcome <> 'undo'
        AND kept.import_job_id <> undo.import_job_id
        AND (later.id IS NULL OR (later.id > undo.id AND later.import_job_id <> undo.import_job_id))
    GROUP BY undo.import_job_id, kept.id
"""


class Migration(migrations.Migration):
    dependencies = [("labeling", "0010_undoing_imports")]

    operations = [migrations.RunSQL(FIND_REPEATS, migrations.RunSQL.noop)]
