"""Programs rely on the Python names that a release's docs showed, so these only ever grow."""

import pkgutil

import pytest

NAMES = {
    "prioritization": "export",
    "prioritization.classifiers.formats": "model_format Format.carries_code",
    "prioritization.classifiers.loading": "load_classifier",
    "prioritization.classifiers.presets": "presets_for accuracies recommend",
    "prioritization.classifiers.preview": "preview predict_with_presets",
    "prioritization.classifiers.spec": "Spec.parse",
    "prioritization.classifiers.symptoms": "collapsed_class suggested_order",
    "prioritization.comparing": "accuracy_difference",
    "prioritization.compression": "prune_onnx quantise_onnx",
    "prioritization.compression.files": "compress",
    "prioritization.compression.recipe": "Recipe",
    "prioritization.exchange.exports": "FORMATS ExportRow",
    "prioritization.labels": "UNLABELLED NO_CLASS",
    "prioritization.loop": "rank simulate",
    "prioritization.metrics": "rauc apfd",
    "prioritization.robustness": "read_onnx read_property verify",
    "prioritization.scenarios.making": "make_failures",
    "prioritization.signals.disk": "DiskArray",
    "prioritization.signals.encoder": "Encoder.embed",
    "prioritization.signals.stages": "run_stage",
    "labelapp_client": "ClientError Refused JobFailed Unreachable",
    "labelapp_client.replies": "Project",
    "labelapp_client.Client": (
        "projects create_project upload_model upload_pool pool upload_labels job wait create_queue "
        "claim image answer retrain metrics export freeze_suite suite run_suite suite_run "
        "suite_run_images"
    ),
}


@pytest.mark.parametrize("owner", NAMES)
def test_a_documented_name_still_imports(owner):
    for name in NAMES[owner].split():
        assert pkgutil.resolve_name(f"{owner}.{name}") is not None
