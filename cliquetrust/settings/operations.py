"""Where runs go, what holds one back, and how much a machine takes on."""

from typing import Literal

from pydantic import Field

from cliquetrust.settings.section import Section, Share

RUN_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._=+-]{0,127}$"


class Output(Section):
    path: str | None = Field(None, description="The folder or URI that holds the runs")
    run_id: str | None = Field(
        None, pattern=RUN_ID_PATTERN, description="By default the time and a random suffix"
    )
    extra: list[Literal["people", "group_recommendations"]] = Field(
        [], description="Further tables for `score` to write: `people`, `group_recommendations`"
    )
    catalog: str | None = Field(
        None,
        pattern=r"^\w+(\.\w+)?$",
        description="A database in which to keep views of the current run's tables",
    )
    scratch: str | None = Field(
        None, description="A folder that driver and executors share, for work that publishes nothing"
    )


class Gates(Section):
    min_share: Share = Field(
        0.7, description="Hold a run with a smaller share of the earlier run's reviews, links or lists"
    )
    max_turnover: Share = Field(
        0.5, description="Hold a run in which more than this share of list places are new"
    )


class Limits(Section):
    driver_rows: int = Field(
        1_000_000,
        ge=0,
        description="The most rows, or their weight in lists, that a step handles on the driver; "
        "0 distributes all. Local mode raises the default to fit the machine",
    )
    driver_cliques: int = Field(
        0,
        ge=0,
        description="The most cliques that the driver lists itself. "
        "With 0 the search runs in Spark's partitions. Local mode's default is all",
    )
    block_users: int = Field(10_000, ge=1, description="Users in one block of a distributed kernel")
    group_size: int = Field(5_000, ge=2, description="The most members of a declared group")
