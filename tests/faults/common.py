"""The faults that both kinds of install must survive. Each kind's test class inherits them."""

import contextlib

from tests.faults.annotator import NO_REPLY
from tests.faults.runs import Run
from tests.live import wait_for

SIGNALS, RANKER, ANSWER = "ranking_shard", "ranking_ranker", "labeling_answer"


def second_attempts(run):
    """The tasks of its job's steps that were taken again."""
    begun = [record["message"] for record in run.install.steps_begun(run.job)]
    return {line.split(",")[0].rpartition(".")[2] for line in begun if "attempt 1" not in line}


class CommonFaults:
    def test_the_web_server_is_killed_before_and_after_an_answers_commit(
        self, install, undisturbed
    ):
        run = Run(install).start_scoring().finish()
        annotator = run.annotator()
        with contextlib.ExitStack() as stack:
            for committed in (False, True):
                with install.gate(ANSWER, committed=committed, passing=5) as gate:
                    if not committed:
                        stack.enter_context(annotator)
                    wait_for(gate.held, 300)
                    unacknowledged = len(annotator.stored(install)) - len(annotator.acknowledged)
                    assert unacknowledged == committed
                    install.kill_web_server()
            annotator.wait_for_answers()
        assert set(annotator.setbacks) == {NO_REPLY}
        annotator.check(install)
        assert run.start_retraining().finish().scores() == undisturbed.retrained

    def test_everything_is_killed_at_once(self, install, undisturbed, labelling):
        scoring, retraining = Run(install), Run(install).start_scoring().finish().label()
        with (
            labelling() as annotator,
            install.gate(SIGNALS, committed=True, passing=1) as after_a_chunk,
        ):
            scoring.start_scoring()
            wait_for(after_a_chunk.held)
            with install.gate(RANKER, committed=False) as while_publishing:
                retraining.start_retraining()
                wait_for(while_publishing.held)
                install.kill_everything()
        assert NO_REPLY in annotator.setbacks
        assert scoring.finish().scores() == undisturbed.scored
        assert retraining.finish().scores() == undisturbed.retrained
        assert "score_chunk" in second_attempts(scoring)
        assert "rerank" in second_attempts(retraining)
