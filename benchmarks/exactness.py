"""Published REC against a literal sum over all of an item's raters."""

from pathlib import Path

import pyarrow.compute as pc
import pyarrow.dataset as ds

from cliquetrust.runs.run import Run

ALPHA = 0.5


def largest_rec_error(run: Run, reviews: Path, users: list[object]) -> float:
    """In these users' lists. `reviews` is the input, as Parquet with no repeated pair."""
    places, errors = run.lookup("recommendations", user_id=users), []
    listed = pc.field("item_id").isin(places["item_id"].unique())
    rated = ds.dataset(reviews).to_table(["user_id", "item_id", "rating"], listed).to_pandas()
    reputation = run.dataset("reputation").to_table().to_pandas().set_index("user_id").reputation
    raters, links = rated.set_index("user_id").groupby("item_id").rating, run.lookup("trust", truster=users)
    for place in places.to_pylist():
        ratings = raters.get_group(place["item_id"])
        own = links.filter(pc.field("truster") == place["user_id"])
        trust = own.to_pandas().set_index("trustee").trust.reindex(ratings.index)
        trust = trust.fillna((1 - ALPHA) * reputation[ratings.index])
        errors.append(abs(trust @ ratings / trust.sum() - place["rec"]))
    return max(errors)
