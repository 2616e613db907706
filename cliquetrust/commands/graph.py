"""`cliquetrust graph`: measures of the trust network, and likely fake rings."""

from functools import partial

from cliquetrust.execution.session import Spark
from cliquetrust.model import network
from cliquetrust.pipeline.cores import core_numbers
from cliquetrust.runs.publishing import Job, publish
from cliquetrust.runs.store import Run
from cliquetrust.settings import Settings


def graph(settings: Settings, spark: Spark) -> Run:
    def produce(job: Job) -> None:
        pipeline = job.pipeline
        job.diagnose()
        edges = pipeline.variant(pipeline.settings.changed(cliques={"links": "either"})).network.edges()
        with network.analysis(
            pipeline.network.reputation().frame, pipeline.data.links().frame, pipeline.workspace.checkpoint
        ) as analysed:
            pipeline.context.keep(
                "graph",
                lambda: analysed.measures(edges.frame, partial(core_numbers, pipeline.context.placement)),
            )
            pipeline.context.keep("rings", lambda: analysed.rings(pipeline.profiles.standing().frame))

    return publish("graph", settings, spark, ("reviews", "trust", "votes"), produce)
