"""`cliquetrust score`: reputation, cliques, trust and each user's list."""

from functools import partial

from cliquetrust.execution.session import Spark
from cliquetrust.execution.threads import together
from cliquetrust.pipeline.diagnosis import check_ids
from cliquetrust.pipeline.loading import MODEL_INPUTS
from cliquetrust.runs import drift, gates
from cliquetrust.runs.comparison import Comparison
from cliquetrust.runs.manifest import changed_settings
from cliquetrust.runs.publishing import Job, publish
from cliquetrust.runs.run import Run
from cliquetrust.settings import Settings


def score(settings: Settings, spark: Spark) -> Run:
    return publish("score", settings, spark, (*MODEL_INPUTS, "users", "blocked"), partial(_score, settings))


def _score(settings: Settings, job: Job) -> None:
    pipeline, manifest = job.pipeline, job.manifest
    together(partial(check_ids, job.inputs, pipeline), pipeline.network.edges, pipeline.data.categories)
    together(
        job.diagnose,
        pipeline.ranking.candidates,
        pipeline.item_lists.similar_items,
        pipeline.profiles.items,
        pipeline.network.trust,
    )
    # The other tables take the cores that are idle while Spark plans REC.
    together(pipeline.lists, pipeline.network.cliques)
    pipeline.ranking.audience()
    if pipeline.network.cliques() is None:
        warning = (
            f"The cliques table is left out: {pipeline.network.too_many_cliques} TRUST and REC are exact."
        )
        if "group_recommendations" in settings.output.extra:
            warning += " Only declared groups have lists."
        manifest["warnings"].append(warning)
    manifest |= pipeline.summary()
    faults, changes = pipeline.context.memo.once(
        "gates",
        None,
        lambda: together(partial(gates.table_failures, pipeline), partial(_changes, settings, job)),
    )
    manifest["failed_gates"] = faults + changes
    ratios = manifest["drift"]["ratios"] if manifest["drift"] else {}
    manifest["is_broken"] = bool(faults or (changes and 0 in ratios.values()))


def _changes(settings: Settings, job: Job) -> list[str]:
    """Records the drift from the run before, and returns the gates that it fails."""
    manifest = job.manifest
    earlier = job.store.baseline(Run(job.store.folder(manifest["run_id"]), manifest).place)
    manifest["drift"] = earlier and drift.measure(job.pipeline, manifest["counts"], earlier)
    if earlier is None:
        return []
    intent = earlier.intent()
    changed = changed_settings(intent, job.intent, settings)
    is_upgrade = intent.get("code") != job.intent["code"]
    rows = {name: table.rows for name, table in job.pipeline.lists().items()}
    return Comparison(manifest | {"lists": rows}, earlier, changed, is_upgrade, settings.gates).failures()
