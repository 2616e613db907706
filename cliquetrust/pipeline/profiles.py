"""Standing, and what is known of each user and item."""

from dataclasses import dataclass
from functools import partial

from cliquetrust.execution.blocks import Fetch
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import guard, profiles, rec, standing
from cliquetrust.pipeline.context import Context, category_filter, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.network import Network


@dataclass(frozen=True)
class Profiles:
    context: Context
    data: Data
    network: Network

    def _walked(self, users: Table, salt: int) -> Table:
        """Adds mass."""
        context, both_ways = self.context, self.network.mutual_share() < standing.LISTED_ONCE
        arrivals = context.map(partial(standing.arrivals, both_ways=both_ways), self.data.links())
        inbound = context.grouped(
            "user",
            partial(standing.inbound, both_ways=both_ways),
            arrivals,
            users.only("user", "trusters", "trustees"),
        )
        walkers = context.map(partial(standing.possible_starts, salt=salt, both_ways=both_ways), users)
        starts = context.placement.largest(standing.WALKS, ["draw"], walkers)
        state = context.workspace.write(standing.started(starts))
        for _ in range(standing.steps_for(walkers.rows, arrivals.rows) if len(starts) else 0):
            moved = context.placement.by_block(
                standing.Step,
                {"sources": Fetch(state.only("user", "leaving"), "sources")},
                inbound,
                state.only("user", "visits"),
                users=arrivals.rows // standing.LINKS_PER_USER + 1,
            )
            state = context.workspace.write(moved)
        return context.map(
            partial(standing.with_mass, walks=len(starts)), users, state.only("user", "visits")
        )

    @stage()
    def standing(self) -> Table:
        """The users' columns, and user, mass, vouched, standing, voice, market and draw."""
        placement, write = self.context.placement, self.context.workspace.write

        def make() -> Content:
            users = self.context.map(standing.keyed, self.data.roles())
            buckets = placement.by_key("bucket", standing.bucket_digests, users.only("bucket", "user"))
            salt = standing.salt_of(placement.gather(buckets), self.context.settings.standing.seed)
            users = self._walked(users, salt)
            masses = placement.total(guard.mass_totals, users)
            users = self.context.map(partial(guard.vouched, totals=masses), users)
            rules = guard.Guard.of(
                self.data.statistics(), masses, placement.total(guard.review_totals, users), salt
            )
            ratings = self.data.ratings().only(*rec.PAIR, "rating")
            vouched = users.only("user_id", "vouched")
            crowds = write(
                placement.aggregate(["item_id"], rules.sides, ratings, vouched, finish=rules.crowds)
            )
            conduct = self.context.grouped("user_id", rules.conduct, ratings, crowds)
            return placement.map(rules.standing, users, conduct)

        return self.context.keep("work/standing", make)

    def _deviations(self, key: str, *lookups: Table) -> Table:
        sums = partial(profiles.deviations, key=key, statistics=self.data.statistics())
        ratings = self.data.ratings().only(*dict.fromkeys([key, "user_id", "rating"]))
        return self.context.workspace.write(self.context.placement.aggregate([key], sums, ratings, *lookups))

    @stage()
    def _item_deviations(self) -> Table:
        return self._deviations("item_id", self.standing().only("user_id", "voice", "market"))

    @stage()
    def _damping(self) -> profiles.Damping:
        agreement = partial(profiles.agreement, statistics=self.data.statistics())
        sides = self._item_deviations(), self._deviations("user_id")
        columns = "count", "above", "squares"
        return profiles.Damping.of(
            *(self.context.placement.total(agreement, side.only(*columns)) for side in sides)
        )

    @stage()
    def item_biases(self) -> Table:
        biases = partial(profiles.item_biases, damping=self._damping().item)
        return self.context.keep(
            "work/item_biases", lambda: self.context.placement.map(biases, self._item_deviations())
        )

    @stage()
    def _user_biases(self) -> Table:
        def make() -> Content:
            placement, items = self.context.placement, self.item_biases().only("item_id", "offset", "voices")
            logs, voices = placement.total(profiles.popularity_totals, items.only("voices"))
            biases = partial(
                profiles.user_biases,
                statistics=self.data.statistics(),
                damping=self._damping().user,
                usual_popularity=round(logs / max(voices, 1), 6),
            )
            ratings = self.data.ratings().only(*rec.PAIR, "item", "rating", "category_id")
            return placement.by_key("user_id", biases, ratings, items)

        return self.context.keep("work/user_biases", make)

    def reputations(self) -> Table:
        return self.network.reputation().only("user_id", "reputation")

    def reviewed(self) -> Table:
        return self._user_biases().only(*profiles.REVIEWED)

    @stage()
    def users(self) -> Table:
        biases = self._user_biases().only(*profiles.BIASES)
        lookups = self.reputations(), biases
        return self.context.keep(
            "private/users", lambda: self.context.placement.map(profiles.users, self.standing(), *lookups)
        )

    @stage()
    def _item_sums(self) -> Table:
        return self.context.keep(
            "work/item_sums",
            lambda: rec.item_sums(self.data.ratings().frame, self.users().frame, self.data.statistics()),
        )

    @stage(category_filter)
    def items(self) -> Table:
        details = self.data.item_details()
        rules = self.data.blocked(), details and details.only("item_id", "is_available")
        lookups = self.data.categories(), self._item_sums(), *filter(None, rules)
        filtered = partial(profiles.items, categories=self.context.settings.recommend.categories)
        return self.context.keep(
            "private/items", lambda: self.context.placement.map(filtered, self.item_biases(), *lookups)
        )
